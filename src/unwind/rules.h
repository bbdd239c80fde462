/*
 * Finds the rule for an address. Rules are cached by binary and file offset, so processes share
 * them and a later mapping cannot make one wrong.
 */
#ifndef PFL_UNWIND_RULES_H
#define PFL_UNWIND_RULES_H

#include "binary/binary.h"
#include "unwind/rule.h"

/* All zeros is an empty cache. */
struct pfl_rules {
    PFL_VECTOR(struct pfl_map) by_binary;
};

/* The rule of a return address is that of its call, so `offset` is then the call's last byte. */
struct pfl_rule pfl_rules_compute(struct pfl_rules *rules, struct pfl_binary *binary,
                                  uint64_t offset, bool in_call);
void pfl_rules_free(struct pfl_rules *rules);

/* Likewise, but not cached, and with no guess from the instructions where there is no table. */
struct pfl_rule pfl_rules_of_tables(struct pfl_binary *binary, uint64_t offset, bool in_call);

static inline struct pfl_rule pfl_rules_get(struct pfl_rules *rules, struct pfl_binary *binary,
                                            uint64_t offset, bool in_call)
{
    uint64_t packed =
        binary->index < rules->by_binary.count
            ? pfl_map_get(&rules->by_binary.items[binary->index], 2 * offset + in_call)
            : 0;
    if (PFL_UNLIKELY(!packed))
        return pfl_rules_compute(rules, binary, offset, in_call);
    return pfl_rule_unpack(packed);
}

#endif
