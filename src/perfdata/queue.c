#include "perfdata/queue.h"

enum {
    IS_COPY = 1,     /* is added to the address of an item, since records are aligned */
    ENTRY_COST = 64, /* what a queued record takes besides its own bytes */
    PREFETCH_RECORDS = 2,
    PREFETCH_BYTES = 512,
};

struct copy {
    const struct pfl_stream *stream;
    uint64_t offset;
    uint64_t words[];
};

static struct copy *copy_record(const struct pfl_stream *stream,
                                const struct pfl_raw_record *record, struct pfl_demux *demux)
{
    struct copy *copy = malloc(sizeof *copy + record->header.size);
    if (!copy)
        return NULL;
    *copy = (struct copy){stream, record->offset};
    memcpy(copy->words, record->bytes, record->header.size);
    if (stream->is_swapped)
        pfl_demux_swap(demux, memcpy(copy->words, &record->header, sizeof record->header));
    return copy;
}

/* Unless every record has a time, the order of the file is the best there is. */
static uint64_t time_of(const struct pfl_demux *demux, const struct perf_event_header *header)
{
    bool is_timed = demux->events.count && demux->events.items[0].time.in_other;
    uint64_t time = is_timed ? pfl_demux_time(demux, header) : 0;
    return time == UINT64_MAX ? 0 : time;
}

static inline bool add(struct pfl_queue *queue, struct pfl_lane *lane,
                       const struct pfl_demux *demux, const struct perf_event_header *header,
                       struct copy *copy)
{
    uint64_t time = time_of(demux, header);
    lane->latest = PFL_MAX(lane->latest, time);
    lane->bytes += ENTRY_COST + (copy || lane->counts_mapped || !time ? header->size : 0);
    return pfl_order_add(&queue->order, time, copy ? (char *)copy + IS_COPY : (char *)header);
}

bool pfl_queue_add_samples(struct pfl_queue *queue, struct pfl_lane *lane,
                           const struct pfl_demux *demux)
{
    for (const struct perf_event_header *header;
         !pfl_lane_is_full(lane) && (header = pfl_stream_next_sample(&lane->stream));)
        if (!add(queue, lane, demux, header, NULL))
            return false;
    return true;
}

bool pfl_queue_add(struct pfl_queue *queue, struct pfl_lane *lane,
                   const struct pfl_raw_record *record, struct pfl_demux *demux)
{
    struct copy *copy = NULL;
    if (!record->is_mapped || (uintptr_t)record->bytes % 8 || lane->stream.is_swapped) {
        copy = copy_record(&lane->stream, record, demux);
        if (!copy)
            return false;
    }
    if (add(queue, lane, demux, copy ? (const void *)copy->words : record->bytes, copy))
        return true;
    free(copy);
    return false;
}

void pfl_queue_end_round(struct pfl_queue *queue, struct pfl_lane *lane)
{
    queue->has_guessed |= lane->latest && pfl_lane_is_full(lane);
    lane->safe_time = lane->at_end ? UINT64_MAX : lane->previous_round;
    lane->previous_round = lane->latest;
    lane->bytes = 0;
    lane->round_starts[1] = lane->round_starts[0];
    lane->round_starts[0] = pfl_input_offset(&lane->stream.input);

    queue->safe_time = UINT64_MAX;
    pfl_vector_each (other, &queue->lanes)
        queue->safe_time = PFL_MIN(queue->safe_time, other->safe_time);
}

struct pfl_lane *pfl_queue_next_lane(struct pfl_queue *queue)
{
    pfl_vector_each (lane, &queue->lanes) {
        if (!lane->at_end && lane->safe_time == queue->safe_time) {
            pfl_input_release(&lane->stream.input, lane->round_starts[1]);
            return lane;
        }
    }
    return NULL;
}

/* Two rounds may not fit the cache. */
static void prefetch_later(const struct pfl_order *order)
{
    if (order->next + PREFETCH_RECORDS >= order->entries.count)
        return;
    const char *record = order->entries.items[order->next + PREFETCH_RECORDS].item;
#pragma GCC unroll 8
    for (size_t at = 0; at < PREFETCH_BYTES; at += 64)
        __builtin_prefetch(record + at);
}

const struct perf_event_header *pfl_queue_take(struct pfl_queue *queue)
{
    if (queue->given) {
        free(queue->given);
        queue->given = NULL;
    }
    char *item = pfl_order_take(&queue->order, queue->safe_time);
    prefetch_later(&queue->order);
    if (!((uintptr_t)item & IS_COPY))
        return (const void *)item;
    struct copy *copy = queue->given = item - IS_COPY;
    return (const void *)copy->words;
}

const struct pfl_stream *pfl_queue_locate(const struct pfl_queue *queue,
                                          const struct perf_event_header *record, uint64_t *offset)
{
    const struct copy *copy = queue->given;
    if (copy) {
        *offset = copy->offset;
        return copy->stream;
    }
    for (const struct pfl_lane *lane = queue->lanes.items;; lane++) {
        *offset = (uintptr_t)record - (uintptr_t)lane->stream.input.file.at;
        if (*offset < pfl_cursor_left(&lane->stream.input.file))
            return &lane->stream;
    }
}

void pfl_queue_free(struct pfl_queue *queue)
{
    queue->safe_time = UINT64_MAX;
    while (pfl_queue_take(queue))
        ;
    pfl_order_free(&queue->order);
    pfl_vector_each (lane, &queue->lanes)
        pfl_stream_close(&lane->stream);
    pfl_vector_free(&queue->lanes);
}
