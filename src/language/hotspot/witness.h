/*
 * A JVM frees code and classes, and puts others at their addresses. A witness is a few bytes that
 * would then differ. What was read with one holds for every sample up to the last time that those
 * bytes were seen, so it is checked about once for each round of the rings.
 */
#ifndef PFL_LANGUAGE_HOTSPOT_WITNESS_H
#define PFL_LANGUAGE_HOTSPOT_WITNESS_H

#include "language/language.h"

enum {
    PFL_WITNESS_RANGES = 8,
};

struct pfl_hotspot_witness {
    uint64_t seen_at;
    uint64_t changed_by; /* or 0 */
    uint64_t hash;
    size_t count;
    struct pfl_read_range ranges[PFL_WITNESS_RANGES];
};

enum pfl_hotspot_verdict {
    PFL_HOTSPOT_SAME,
    PFL_HOTSPOT_REPLACED,
    PFL_HOTSPOT_UNSURE, /* it was in use shortly before the sample, and gone shortly after */
};

/* Adds bytes that were read at `address`. */
void pfl_hotspot_witness_add(struct pfl_hotspot_witness *witness, uint64_t address,
                             const void *bytes, size_t size);

enum pfl_hotspot_verdict pfl_hotspot_witness_check_again(struct pfl_hotspot_witness *witness,
                                                         const struct pfl_language_process *process,
                                                         uint64_t time);

/* For a sample at that time. */
static inline enum pfl_hotspot_verdict
pfl_hotspot_witness_check(struct pfl_hotspot_witness *witness,
                          const struct pfl_language_process *process, uint64_t time)
{
    return time <= witness->seen_at ? PFL_HOTSPOT_SAME
                                    : pfl_hotspot_witness_check_again(witness, process, time);
}

#endif
