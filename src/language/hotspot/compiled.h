/*
 * Unwind rules for compiled methods. Their frames have a fixed size, with the return address and
 * the caller's frame pointer on top, except while they are built or torn down and around a few
 * pushes.
 */
#ifndef PFL_LANGUAGE_HOTSPOT_COMPILED_H
#define PFL_LANGUAGE_HOTSPOT_COMPILED_H

#include "language/hotspot/code_cache.h"

/* The rule where the frame has `size` bytes. */
static inline struct pfl_rule pfl_hotspot_whole_frame(uint64_t size)
{
    return (struct pfl_rule){.kind = PFL_RULE_FROM_SP,
                             .cfa_offset = (uint32_t)size & PFL_LARGEST_CFA_OFFSET,
                             .return_offset = -8,
                             .fp_offset = -16};
}

bool pfl_hotspot_is_in_prologue(const struct pfl_hotspot *vm, const struct pfl_hotspot_blob *blob,
                                uint64_t pc);

/* It leaves the frame pointer alone, which is wrong once that points into the new frame. */
struct pfl_rule pfl_hotspot_prologue_rule(const struct pfl_hotspot *vm,
                                          const struct pfl_hotspot_blob *blob, uint64_t pc);

/* PFL_RULE_NONE if the instructions do not tell whether the frame is still there. */
struct pfl_rule pfl_hotspot_body_rule(const struct pfl_hotspot *vm,
                                      const struct pfl_hotspot_blob *blob, uint64_t pc);

#endif
