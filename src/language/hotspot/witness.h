/*
 * A JVM frees code and classes, and puts others at their addresses. A witness is a few bytes that
 * would then differ. What was read with one holds for every sample up to the last time that those
 * bytes were seen. A class also gets a grace after a sample that was in it, since checking those
 * for each round of the rings would cost more than all the rest. Compiled code is replaced too
 * often.
 */
#ifndef PFL_LANGUAGE_HOTSPOT_WITNESS_H
#define PFL_LANGUAGE_HOTSPOT_WITNESS_H

#include "base/clock.h"
#include "language/language.h"

/* A class that is running is taken not to be unloaded and replaced within this time. */
#define PFL_WITNESS_GRACE (100 * PFL_MILLISECOND)

enum {
    PFL_WITNESS_RANGES = 8,
};

struct pfl_hotspot_witness {
    uint64_t first_seen_at;
    uint64_t holds_until, grace;
    uint64_t changed_by; /* or 0 */
    uint64_t hash;
    size_t count;
    struct pfl_read_range ranges[PFL_WITNESS_RANGES];
};

enum pfl_hotspot_verdict {
    PFL_HOTSPOT_SAME,
    PFL_HOTSPOT_REPLACED,
    PFL_HOTSPOT_UNSURE, /* it held until shortly before the sample, and was gone at the next read */
};

/* Made before the reads, for a sample at that time. */
static inline struct pfl_hotspot_witness pfl_hotspot_witness_new(uint64_t time, uint64_t grace)
{
    uint64_t now = pfl_now();
    return (struct pfl_hotspot_witness){
        .first_seen_at = now, .holds_until = PFL_MAX(now, time + grace), .grace = grace};
}

/* Whether it was read so long after a sample that it may have replaced what was sampled. */
static inline bool pfl_hotspot_witness_is_late(const struct pfl_hotspot_witness *witness,
                                               uint64_t time)
{
    return witness->first_seen_at > time + PFL_WITNESS_GRACE;
}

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
    return time <= witness->holds_until ? PFL_HOTSPOT_SAME
                                        : pfl_hotspot_witness_check_again(witness, process, time);
}

#endif
