/*
 * Unwind rules for JIT code. Most of it keeps a frame pointer; stubs such as Python's
 * trampolines do not, and are recognised by the few instructions that lead to their return.
 */
#ifndef PFL_UNWIND_JIT_RULES_H
#define PFL_UNWIND_JIT_RULES_H

#include "base/map.h"
#include "unwind/rule.h"
#include "unwind/thread_reader.h"

#include <perflet/record.h>

/* All zeros is an empty cache. It is cleared every second, since JIT code gets replaced. */
struct pfl_jit_rules {
    struct pfl_map known;
    uint64_t since;
};

/* Reads the code at `pc` from the live thread of `sample`. PFL_RULE_NONE if that gives no rule. */
struct pfl_rule pfl_jit_rules_get(struct pfl_jit_rules *rules,
                                  const struct pfl_thread_reader *reader,
                                  const struct pfl_arch *arch, const struct perflet_record *sample,
                                  uint64_t pc, bool after_call);

#endif
