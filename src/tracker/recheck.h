/*
 * Keeps a live tracker right where records do not: after some were lost, for a target that does not
 * include every thread of its processes, and for changes that the kernel does not report, such as
 * mremap(). It compares a sampled process with /proc, and makes up the records that are missing.
 *
 * /proc shows a later moment than the sample's. So where it differs, neither is believed: the
 * mapping is removed, and is filled in again only for samples taken after that reading.
 */
#ifndef PFL_TRACKER_RECHECK_H
#define PFL_TRACKER_RECHECK_H

#include "event/system.h"
#include "tracker/procfs.h"
#include "tracker/tracker.h"

/* Starts as all zeros but for the first group. Failures are the handler's, or -ENOMEM. */
struct pfl_recheck {
    struct pfl_tracker *tracker;
    pfl_record_handler *handle; /* must lead to the tracker */
    void *context;
    bool misses_mappings; /* threads outside the target may map code */

    struct pfl_map confirmed; /* for that: when each mapping was last seen, by pid and address */
    uint64_t swept_gaps, swept_at;
    pfl_ids gone; /* threads that were not in /proc at the last sweep */
};

void pfl_recheck_free(struct pfl_recheck *recheck);

/*
 * For a sample whose stack was found, and `has_unknown_code` if that ended at an unmapped address.
 * This may change the thread's space, or replace the thread. Returns 1 if the mappings that the
 * chain rests on are as they were then, or have been corrected; 0 if that cannot be told.
 */
int pfl_recheck_sample(struct pfl_recheck *recheck, const struct perflet_record *sample,
                       struct perflet_callchain chain, bool has_unknown_code);

/* Between rounds: ends the threads whose EXIT records were lost. */
int pfl_recheck_sweep(struct pfl_recheck *recheck, uint64_t time);

#endif
