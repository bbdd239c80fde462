/* The reading side of a live recorder: its queue, into named samples, cuts or snapshots. */
#ifndef PFL_RECORDER_LIVE_H
#define PFL_RECORDER_LIVE_H

#include "sink/named.h"
#include "sink/queue.h"
#include "source/rings.h"

enum pfl_live_way {
    PFL_LIVE_UNREAD,
    PFL_LIVE_SAMPLES,
    PFL_LIVE_CUTS,
    PFL_LIVE_SNAPSHOTS,
};

/* Starts as all zeros but for the first two, and needs freeing after a failure too. It is large. */
struct pfl_live {
    struct pfl_name_cache *names;
    struct pfl_ring_source *rings;
    struct pfl_queue_sink queue;
    enum pfl_live_way way;
    struct perflet_profile *window;   /* the last snapshot's samples, with all that they have */
    struct perflet_profile *snapshot; /* those as they were asked for, if that differs */
    struct pfl_named_sink named;
};

/* Failures are negative errnos. The encoder must outlive it. */
int pfl_live_begin(struct pfl_live *live, struct pfl_encoder *encoder);
void pfl_live_free(struct pfl_live *live);

/* Fails if it is already being read in another way. */
int pfl_live_choose(struct pfl_live *live, enum pfl_live_way way, struct perflet_error *error);

/* As the recorder's calls. This one gives -EAGAIN instead of waiting. */
int pfl_live_next(struct pfl_live *live, const struct perflet_named_sample **sample,
                  struct pfl_notices *notices);
int pfl_live_cut(struct pfl_live *live, uint32_t flags, struct perflet_profile **profile);
int pfl_live_snapshot(struct pfl_live *live, uint64_t window, uint32_t flags,
                      struct perflet_profile **profile);

#endif
