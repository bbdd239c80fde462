/*
 * Merges rings by time, in place, without holding records back.
 *
 * A round loads every head twice. Whatever caused a record below the first heads was written
 * before it, so it lies below the second heads; the merge sees that far, and ends once the records
 * below the first heads are out. So no record comes before its cause, on whichever CPU that was.
 */
#ifndef PFL_RING_MERGE_H
#define PFL_RING_MERGE_H

#include "codec/demux.h"
#include "ring/ring.h"

struct pfl_ring_lane {
    struct pfl_ring ring;
    int fd;                                /* of the event that the ring was mapped from */
    uint64_t round_start;                  /* the tail */
    uint64_t round_end;                    /* the first head */
    const struct perf_event_header *front; /* the record at the tail */
    uint64_t time;                         /* of that record */
    size_t size; /* likewise; a copy in a spare may be replaced by a shorter one */
};

struct pfl_merge {
    struct pfl_ring_lane *lanes;
    size_t lane_count;
    struct pfl_ring_lane **heap; /* lanes with a front, earliest first */
    size_t heap_count;
    size_t unfinished; /* lanes that have not reached their round_end */
    bool in_round;
    bool was_full; /* perhaps, before this round */
    bool holds;    /* records back from the kernel, after they were taken */
};

/* The caller then maps each lane's ring. Returns 0 or -ENOMEM. */
int pfl_merge_init(struct pfl_merge *merge, size_t lane_count);
void pfl_merge_drop_unmapped(struct pfl_merge *merge);
void pfl_merge_free(struct pfl_merge *merge);

/*
 * Releases the previous record and returns 1 with the next, 0 at the end of a round, or -EBADMSG
 * if a ring was corrupt; what that ring held is then dropped.
 */
int pfl_merge_next(struct pfl_merge *merge, const struct pfl_demux *demux,
                   const struct perf_event_header **record);

void pfl_merge_hold(struct pfl_merge *merge, bool holds);

/* At any time since the last round began. */
bool pfl_merge_may_have_been_full(const struct pfl_ring_lane *lane);

/* False if every ring has always had room. */
bool pfl_merge_may_have_overflowed(const struct pfl_merge *merge);

/* The ring of the record that was last returned. */
static inline struct pfl_ring *pfl_merge_current(const struct pfl_merge *merge)
{
    return &merge->heap[0]->ring;
}

static inline size_t pfl_merge_current_lane(const struct pfl_merge *merge)
{
    return (size_t)(merge->heap[0] - merge->lanes);
}

#endif
