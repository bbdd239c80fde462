#include "ring/merge.h"

#include "base/macros.h"

#include <errno.h>

int pfl_merge_init(struct pfl_merge *merge, size_t lane_count)
{
    *merge = (struct pfl_merge){
        .lanes = calloc(lane_count, sizeof *merge->lanes),
        .heap = calloc(lane_count, sizeof(struct pfl_ring_lane *)),
    };
    if (!merge->lanes || !merge->heap)
        return -ENOMEM;
    merge->lane_count = lane_count;
    return 0;
}

void pfl_merge_drop_unmapped(struct pfl_merge *merge)
{
    size_t kept = 0;
    for (size_t i = 0; i < merge->lane_count; i++)
        if (merge->lanes[i].ring.size)
            merge->lanes[kept++] = merge->lanes[i];
    merge->lane_count = kept;
}

void pfl_merge_free(struct pfl_merge *merge)
{
    for (size_t i = 0; i < merge->lane_count; i++)
        pfl_ring_unmap(&merge->lanes[i].ring);
    free(merge->lanes);
    free(merge->heap);
    *merge = (struct pfl_merge){0};
}

static void sift_down(struct pfl_merge *merge, size_t at)
{
    struct pfl_ring_lane **heap = merge->heap;
    for (size_t child; (child = 2 * at + 1) < merge->heap_count; at = child) {
        if (child + 1 < merge->heap_count && heap[child + 1]->time < heap[child]->time)
            child++;
        if (heap[at]->time <= heap[child]->time)
            break;
        struct pfl_ring_lane *lane = heap[at];
        heap[at] = heap[child];
        heap[child] = lane;
    }
}

static int load_front(struct pfl_merge *merge, struct pfl_ring_lane *lane,
                      const struct pfl_demux *demux)
{
    lane->front = pfl_ring_peek(&lane->ring);
    if (!lane->front) {
        lane->ring.tail = lane->ring.head;
        pfl_ring_release(&lane->ring);
        return -EBADMSG;
    }
    lane->size = lane->front->size;
    if (merge->lane_count > 1)
        lane->time = pfl_demux_time(demux, lane->front);
    return 0;
}

bool pfl_merge_may_have_been_full(const struct pfl_ring_lane *lane)
{
    const struct pfl_ring *ring = &lane->ring;
    unsigned long written = pfl_ring_read_head(ring->control) - (unsigned long)lane->round_start;
    return written >= ring->size - PFL_MIN(ring->size / 2, 2 * PFL_RECORD_LARGEST);
}

bool pfl_merge_may_have_overflowed(const struct pfl_merge *merge)
{
    bool may = merge->was_full;
    for (size_t i = 0; i < merge->lane_count; i++)
        may |= pfl_merge_may_have_been_full(&merge->lanes[i]);
    return may;
}

static int begin_round(struct pfl_merge *merge, const struct pfl_demux *demux)
{
    struct pfl_ring_lane *end = merge->lanes + merge->lane_count;

    merge->heap_count = merge->unfinished = 0;
    for (struct pfl_ring_lane *lane = merge->lanes; lane < end; lane++) {
        pfl_ring_load_head(&lane->ring);
        merge->was_full |= pfl_merge_may_have_been_full(lane);
        lane->round_start = lane->ring.tail;
        lane->round_end = lane->ring.head;
        merge->unfinished += lane->round_end != lane->ring.tail;
    }
    for (struct pfl_ring_lane *lane = merge->lanes; merge->unfinished && lane < end; lane++) {
        pfl_ring_load_head(&lane->ring);
        if (lane->ring.head == lane->ring.tail)
            continue;
        if (load_front(merge, lane, demux) < 0)
            return -EBADMSG;
        merge->heap[merge->heap_count++] = lane;
    }
    for (size_t i = merge->heap_count / 2; i-- > 0;)
        sift_down(merge, i);
    return 0;
}

static int advance(struct pfl_merge *merge, const struct pfl_demux *demux)
{
    struct pfl_ring_lane *lane = merge->heap[0];

    lane->ring.tail += lane->size;
    if (!merge->holds)
        pfl_ring_release(&lane->ring);
    merge->unfinished -= lane->ring.tail == lane->round_end;
    if (lane->ring.tail == lane->ring.head)
        merge->heap[0] = merge->heap[--merge->heap_count];
    else if (load_front(merge, lane, demux) < 0)
        return -EBADMSG;
    sift_down(merge, 0);
    return 0;
}

int pfl_merge_next(struct pfl_merge *merge, const struct pfl_demux *demux,
                   const struct perf_event_header **record)
{
    int result = merge->in_round ? advance(merge, demux) : begin_round(merge, demux);
    merge->in_round = result == 0 && merge->unfinished && merge->heap_count;
    if (!merge->in_round)
        return result;
    *record = merge->heap[0]->front;
    return 1;
}

void pfl_merge_hold(struct pfl_merge *merge, bool holds)
{
    for (size_t i = 0; merge->holds && !holds && i < merge->lane_count; i++)
        pfl_ring_release(&merge->lanes[i].ring);
    merge->holds = holds;
}
