/*
 * Finds where a full ring began to refuse records. The kernel's LOST record marks only the end of
 * such a gap, and comes with the ring's next record, which can be much later.
 */
#ifndef PFL_RING_GAPS_H
#define PFL_RING_GAPS_H

#include "ring/layout.h"

struct pfl_lane_gap {
    uint64_t taken;    /* the position after the last record that was taken */
    uint64_t time;     /* of that record */
    uint64_t position; /* of the latest gap */
    bool is_pending;   /* that gap has not been reported */
};

/* All zeros is one that finds nothing. */
struct pfl_gaps {
    struct pfl_lane_gap *lanes;
    size_t pending;
    uint64_t lost; /* the events' own counts, as last read */
    struct perflet_record record;
};

/* Call it before each round. It makes system calls only if a ring was nearly full. */
void pfl_gaps_find(struct pfl_gaps *gaps, const struct pfl_ring_layout *layout);

/* Takes note of the record that the merge has just returned. */
static inline void pfl_gaps_follow(struct pfl_gaps *gaps, const struct pfl_merge *merge,
                                   uint64_t time)
{
    struct pfl_lane_gap *lane = &gaps->lanes[pfl_merge_current_lane(merge)];
    lane->taken = pfl_merge_current(merge)->tail + merge->heap[0]->size;
    lane->time = time;
}

/* A PFL_RECORD_GAP for a gap that the records so far have reached, or NULL. */
struct perflet_record *pfl_gaps_next(struct pfl_gaps *gaps, size_t lane_count);

#endif
