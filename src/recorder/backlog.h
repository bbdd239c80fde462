/*
 * The latest records of a recording, and what a reader would know from all those before them. So it
 * can begin a file at its oldest record. Failures are a part's, or -ENOMEM.
 */
#ifndef PFL_RECORDER_BACKLOG_H
#define PFL_RECORDER_BACKLOG_H

#include "recorder/part.h"
#include "tracker/tracker.h"

enum {
    PFL_LARGEST_BACKLOG = 256 << 20,
};

/* Starts as all zeros but for the first. */
struct pfl_backlog {
    struct pfl_queue_sink *queue; /* that the items are from */

    pfl_queued_list items; /* those before `first` are gone */
    size_t first;
    size_t bytes;
    uint64_t cut_short_at; /* the time of the last item that went for lack of room, or 0 */

    struct pfl_tracker past;
    pfl_queued_list lasting; /* the past's records about the kernel, which no tracker keeps */
};

/* Takes over an item, even if it fails. */
int pfl_backlog_add(struct pfl_backlog *backlog, struct pfl_queued *item);

/* Lets the items from before `time` go, and as many more as it takes to fit. */
int pfl_backlog_trim(struct pfl_backlog *backlog, uint64_t time);

/* Writes the state of the past into a new part, and then the items. */
int pfl_backlog_write(struct pfl_backlog *backlog, struct pfl_part *part);
void pfl_backlog_free(struct pfl_backlog *backlog);

#endif
