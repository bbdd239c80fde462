/*
 * Makes up the records for what was running before the recording: threads and their mappings.
 *
 * A whole system or a large tree takes longer to read than a ring lasts. So each process is read
 * just before its first record, and the others a few at a time.
 */
#ifndef PFL_TRACKER_PROC_SCAN_H
#define PFL_TRACKER_PROC_SCAN_H

#include "event/system.h"
#include "ring/sampler.h"
#include "tracker/procfs.h"
#include "tracker/tracker.h"

/* Starts as all zeros but for the first group. Failures are the handler's, or -ENOMEM. */
struct pfl_proc_scan {
    pfl_record_handler *handle;
    void *context;
    bool reads_data; /* the mappings that are not executable too */

    pfl_ids processes;
    struct pfl_map unread; /* a set of those */
    uint64_t time;         /* that the records are given */
};

/*
 * Call it once the sampler's events run, so that no change slips through. A lone process is read
 * at once, and with `at_once` so are several; a whole system never is.
 */
int pfl_proc_scan_begin(struct pfl_proc_scan *scan, enum perflet_target_kind kind,
                        const struct perflet_sampler *sampler, bool at_once,
                        struct perflet_error *error);
void pfl_proc_scan_free(struct pfl_proc_scan *scan);

/* Reads the process that a record from the kernel is about, if it is unread. */
int pfl_proc_scan_prepare(struct pfl_proc_scan *scan, const struct perflet_record *record);

/* Reads some more, for about a millisecond. */
int pfl_proc_scan_continue(struct pfl_proc_scan *scan);

#endif
