/* Gives a sample its whole stack, from whatever the sample holds. */
#ifndef PFL_UNWIND_UNWINDER_H
#define PFL_UNWIND_UNWINDER_H

#include "tracker/space.h"
#include "unwind/jit_rules.h"
#include "unwind/live_stack.h"
#include "unwind/rules.h"

enum {
    PFL_RECENT_RULES = 1 << 13,
};

struct pfl_unwinder {
    const struct pfl_arch *by_abi[PERF_SAMPLE_REGS_ABI_64 + 1];
    bool is_live; /* the sampled threads are running, and may be read */
    struct pfl_rules rules;
    struct pfl_recent_rule {
        uint64_t pc, version; /* a return address, in that version of its space */
        struct pfl_rule rule;
    } recent_rules[PFL_RECENT_RULES];
    struct pfl_jit_rules jit_rules;
    struct pfl_calls calls;
    struct pfl_links links;
    struct pfl_map near_returns; /* of skid.c */
    struct pfl_map go_calls;     /* of go_switch.c */
    struct pfl_live_stack live;
    struct pfl_chain chain;
};

/* `machine` is the `uname -m` of where the samples were taken. NULL without memory. */
struct pfl_unwinder *pfl_unwinder_create(const char *machine, bool is_live);
void pfl_unwinder_destroy(struct pfl_unwinder *unwinder);

/* Drops what is cached by a binary's index. Call it before an index is used for another binary. */
void pfl_unwinder_forget_binaries(struct pfl_unwinder *unwinder);

/* The result lasts until the next call. */
const struct pfl_chain *pfl_unwind(struct pfl_unwinder *unwinder,
                                   const struct perf_event_attr *attr,
                                   const struct perflet_record *record, struct pfl_space *space);

#endif
