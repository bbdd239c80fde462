#include "perfdata/header.h"

#include "base/error.h"

#include <inttypes.h>

void perflet_reader_close(struct perflet_reader *reader)
{
    if (!reader)
        return;
    pfl_queue_free(&reader->queue);
    pfl_vector_free(&reader->events);
    pfl_vector_free(&reader->facts);
    pfl_build_ids_free(&reader->build_ids);
    pfl_notices_free(&reader->notices);
    pfl_arena_free(&reader->arena);
    pfl_demux_free(&reader->demux);
    free(reader);
}

static bool is_known(uint32_t type)
{
    return type < PFL_RECORD_FIRST_USER_TYPE ? perflet_record_type_name(type) != NULL
                                             : type < PFL_RECORD_FIRST_UNKNOWN;
}

/* Queues the lane's next record, or row of samples. Returns its type, 0 at the lane's end, or a
 * failure. */
static int queue_record(struct perflet_reader *reader, struct pfl_lane *lane,
                        struct perflet_error *error)
{
    struct pfl_raw_record record;
    int result = pfl_stream_next(&lane->stream, &record, error);
    if (result <= 0) {
        lane->at_end = true;
        pfl_queue_end_round(&reader->queue, lane);
        return result;
    }

    uint32_t type = record.header.type;
    result = type < PFL_RECORD_FIRST_USER_TYPE ? 0 : pfl_header_add_record(reader, &record, error);
    if (result < 0)
        return result;
    if (type != PERF_RECORD_SAMPLE && !is_known(type) && !reader->unknown++)
        reader->unknown_type = type;
    if (!result && type != PFL_RECORD_FINISHED_ROUND &&
        !pfl_queue_add(&reader->queue, lane, &record, &reader->demux))
        return pfl_fail_memory(error);
    if (type == PERF_RECORD_SAMPLE && reader->events_are_final &&
        !pfl_queue_add_samples(&reader->queue, lane, &reader->demux))
        return pfl_fail_memory(error);
    if (type != PFL_RECORD_FINISHED_ROUND && !pfl_lane_is_full(lane))
        return (int)type;
    pfl_queue_end_round(&reader->queue, lane);
    return PFL_RECORD_FINISHED_ROUND;
}

int pfl_reader_begin(struct perflet_reader *reader, struct perflet_error *error)
{
    while (!reader->events_are_final) {
        int type = queue_record(reader, reader->queue.lanes.items, error);
        if (type < 0)
            return type;
        reader->events_are_final =
            !type || type == PERF_RECORD_SAMPLE || type == PFL_RECORD_FINISHED_ROUND;
    }
    if (!reader->events.count)
        return pfl_fail(error, EBADMSG, "%s is cut short or damaged: it describes no event",
                        reader->name);
    if (pfl_facts_read(reader) < 0)
        return pfl_fail_memory(error);
    return pfl_features_apply(reader, error);
}

static void note_what_was_skipped(struct perflet_reader *reader)
{
    uint64_t aux_bytes = 0;
    pfl_vector_each (lane, &reader->queue.lanes)
        aux_bytes += lane->stream.aux_bytes;
    if (aux_bytes)
        pfl_notices_add(&reader->notices,
                        "%s has %" PRIu64 " bytes of hardware trace (AUX data), which are skipped",
                        reader->name, aux_bytes);
    if (reader->unknown)
        pfl_notices_add(&reader->notices,
                        "%s has records of an unknown type, such as %u, which are skipped (%" PRIu64
                        " in all)",
                        reader->name, reader->unknown_type, reader->unknown);
    if (reader->late)
        pfl_notices_add(&reader->notices,
                        "%" PRIu64 " records of %s lie too far from their place in time, and were "
                        "read out of order",
                        reader->late, reader->name);
}

static void note_malformed(struct perflet_reader *reader, const struct perf_event_header *record)
{
    if (!is_known(record->type) || reader->malformed++)
        return;
    uint64_t offset;
    const struct pfl_stream *stream = pfl_queue_locate(&reader->queue, record, &offset);
    pfl_notices_add(&reader->notices,
                    "%s has malformed records, which are left out; the first is at offset %" PRIu64,
                    stream->input.name, offset);
}

/* Returns 1, or 0 if there is none left. */
static int queue_round(struct perflet_reader *reader, struct perflet_error *error)
{
    struct pfl_lane *lane = pfl_queue_next_lane(&reader->queue);
    if (!lane) {
        note_what_was_skipped(reader);
        return 0;
    }
    int type;
    do
        type = queue_record(reader, lane, error);
    while (type > 0 && type != PFL_RECORD_FINISHED_ROUND);
    return type < 0 ? type : 1;
}

int pfl_reader_next(struct perflet_reader *reader, struct perflet_record **record,
                    struct perflet_error *error)
{
    for (;;) {
        const struct perf_event_header *header = pfl_queue_take(&reader->queue);
        if (!header) {
            int result = queue_round(reader, error);
            if (result <= 0)
                return result;
        } else if (pfl_demux_decode(&reader->demux, header, record, NULL) < 0) {
            note_malformed(reader, header);
        } else {
            uint64_t time = (*record)->time;
            reader->late += reader->queue.has_guessed && time && time < reader->last_time;
            reader->last_time = time ? time : reader->last_time;
            return 1;
        }
    }
}

int perflet_reader_next(struct perflet_reader *reader, const struct perflet_record **next,
                        struct perflet_error *error)
{
    struct perflet_record *record;
    int result = pfl_reader_next(reader, &record, error);
    if (result > 0)
        *next = record;
    return result;
}

const struct perflet_event *perflet_reader_event(const struct perflet_reader *reader, size_t index)
{
    return index < reader->events.count ? &reader->events.items[index] : NULL;
}

const char *perflet_reader_build_id(const struct perflet_reader *reader, size_t index,
                                    struct perflet_bytes *id)
{
    return pfl_build_ids_get(&reader->build_ids, index, id);
}

const char *perflet_reader_machine(const struct perflet_reader *reader)
{
    return reader->machine;
}

bool perflet_reader_is_big_endian(const struct perflet_reader *reader)
{
    return reader->is_swapped != PFL_BIG_ENDIAN;
}

const char *perflet_reader_notice(const struct perflet_reader *reader, size_t index)
{
    return pfl_notices_get(&reader->notices, index);
}
