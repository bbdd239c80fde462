/*
 * Puts the records of one or more streams in order of time, holding only two rounds of each.
 *
 * A round is one pass of the recorder over its rings. A record can be older than some in the round
 * before its own, but not than any in the round before that. Where a stream does not mark its
 * rounds, a number of bytes stands for one.
 */
#ifndef PFL_PERFDATA_QUEUE_H
#define PFL_PERFDATA_QUEUE_H

#include "codec/demux.h"
#include "codec/order.h"
#include "perfdata/stream.h"

struct pfl_lane {
    struct pfl_stream stream;
    uint64_t most_bytes;      /* of a round */
    uint64_t bytes;           /* in this round so far */
    uint64_t latest;          /* time so far */
    uint64_t previous_round;  /* the latest time in the rounds before this one */
    uint64_t safe_time;       /* no record that is still to come is earlier */
    uint64_t round_starts[2]; /* the offsets of this round, and of the one before */
    bool counts_mapped;       /* records that stay in the file count in full towards a round */
    bool at_end;
};

/* All zeros is a queue without streams. */
struct pfl_queue {
    PFL_VECTOR(struct pfl_lane) lanes;
    struct pfl_order order;
    uint64_t safe_time; /* the earliest of the lanes' */
    bool has_guessed;   /* where a round ends */
    void *given;        /* the copy that was taken last */
};

/* Queues a record, in our byte order and aligned. False without memory. */
bool pfl_queue_add(struct pfl_queue *queue, struct pfl_lane *lane,
                   const struct pfl_raw_record *record, struct pfl_demux *demux);

/* Queues what pfl_stream_next_sample() gives, until the lane is full. False without memory. */
bool pfl_queue_add_samples(struct pfl_queue *queue, struct pfl_lane *lane,
                           const struct pfl_demux *demux);

/* Whether the lane's round has to end without a mark. */
static inline bool pfl_lane_is_full(const struct pfl_lane *lane)
{
    /* Records without times wait for nothing. */
    return lane->bytes > (lane->latest ? lane->most_bytes : 1 << 20);
}

/* Ends the lane's round; for good if it is `at_end`. */
void pfl_queue_end_round(struct pfl_queue *queue, struct pfl_lane *lane);

/* The lane that holds the others up, once nothing can be taken; NULL if all are at their end. */
struct pfl_lane *pfl_queue_next_lane(struct pfl_queue *queue);

/* The next record, which lasts until the next call; NULL if an earlier one may still come. */
const struct perf_event_header *pfl_queue_take(struct pfl_queue *queue);

/* The stream of the record that was taken last, and its offset there. */
const struct pfl_stream *pfl_queue_locate(const struct pfl_queue *queue,
                                          const struct perf_event_header *record, uint64_t *offset);
void pfl_queue_free(struct pfl_queue *queue);

#endif
