/* The records that bring a reader to where a tracker is, for a file that begins in mid-run. */
#ifndef PFL_TRACKER_SNAPSHOT_H
#define PFL_TRACKER_SNAPSHOT_H

#include "tracker/procfs.h"
#include "tracker/tracker.h"

/*
 * Calls `handle` with the FORK, MMAP2 and COMM records of the living threads. Their time is 0.
 * Returns 0, the handler's first failure, or -ENOMEM.
 */
int pfl_tracker_snapshot(const struct pfl_tracker *tracker, pfl_record_handler *handle,
                         void *context);

#endif
