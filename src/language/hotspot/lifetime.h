/*
 * For which samples compiled code or a method is what was read at its address. It is so up to the
 * last time that its witness held. A method also gets a grace after a sample that was in it, since
 * checking those for each round of the rings would cost more than all the rest. Compiled code is
 * replaced too often for that.
 */
#ifndef PFL_LANGUAGE_HOTSPOT_LIFETIME_H
#define PFL_LANGUAGE_HOTSPOT_LIFETIME_H

#include "base/clock.h"
#include "language/code_witness.h"

/* A class that is running is taken not to be unloaded and replaced within this time. */
#define PFL_HOTSPOT_GRACE (100 * PFL_MILLISECOND)

struct pfl_hotspot_lifetime {
    uint64_t first_seen_at;
    uint64_t holds_until, grace;
    uint64_t changed_by; /* or 0 */
    struct pfl_code_witness witness;
};

enum pfl_hotspot_verdict {
    PFL_HOTSPOT_SAME,
    PFL_HOTSPOT_REPLACED,
    PFL_HOTSPOT_UNSURE, /* it held until shortly before the sample, and was gone at the next read */
};

/* Made before the reads, for a sample at that time. */
static inline struct pfl_hotspot_lifetime pfl_hotspot_lifetime_new(uint64_t time, uint64_t grace)
{
    uint64_t now = pfl_now();
    return (struct pfl_hotspot_lifetime){
        .first_seen_at = now, .holds_until = PFL_MAX(now, time + grace), .grace = grace};
}

/* Whether it was read so long after a sample that it may have replaced what was sampled. */
static inline bool pfl_hotspot_lifetime_is_late(const struct pfl_hotspot_lifetime *lifetime,
                                                uint64_t time)
{
    return lifetime->first_seen_at > time + PFL_HOTSPOT_GRACE;
}

/* For a sample at that time. */
static inline enum pfl_hotspot_verdict
pfl_hotspot_lifetime_check(struct pfl_hotspot_lifetime *lifetime,
                           const struct pfl_language_process *process, uint64_t time)
{
    if (time <= lifetime->holds_until)
        return PFL_HOTSPOT_SAME;
    uint64_t now = pfl_now();
    if (!lifetime->changed_by && pfl_code_witness_holds(&lifetime->witness, process)) {
        lifetime->holds_until = PFL_MAX(now, time + lifetime->grace);
        return PFL_HOTSPOT_SAME;
    }
    lifetime->changed_by = lifetime->changed_by ?: now;
    return time < lifetime->changed_by && time - lifetime->holds_until < PFL_HOTSPOT_GRACE
               ? PFL_HOTSPOT_UNSURE
               : PFL_HOTSPOT_REPLACED;
}

#endif
