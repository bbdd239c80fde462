#include "perfdata/stream.h"

#include "base/error.h"
#include "perfdata/format.h"

#include <inttypes.h>

enum {
    HEADER_SIZE = sizeof(struct perf_event_header),
    LONGEST_LINE = 4096,
    MOST_TOLD_DAMAGES = 8,
    FIRST_IMPOSSIBLE_TYPE = 1 << 24, /* text has no zero bytes, so it is never below this */
};

/* False unless the cursor is at something that can be a record's header. */
static bool peek_header(struct pfl_cursor cursor, bool is_swapped, struct perf_event_header *header)
{
    *header = pfl_header_at(cursor, is_swapped);
    return header->type && header->type < FIRST_IMPOSSIBLE_TYPE && header->size >= HEADER_SIZE;
}

/* Leaves a notice, and yields the result for the end. */
static int give_up(struct pfl_stream *stream, const char *problem, uint64_t offset,
                   struct perflet_error *error)
{
    if (stream->input.failure) {
        pfl_error_set_system(error, stream->input.failure, "cannot read %s", stream->input.name);
        return -stream->input.failure;
    }
    pfl_notices_add(stream->notices, "%s %s at offset %" PRIu64 "; what follows is left out",
                    stream->input.name, problem, offset);
    return 0;
}

/*
 * The end of a round is always the same eight bytes, so records can be found again there. That is
 * of no use in a compressed stream, where each depends on those before it.
 */
static bool skip_damage(struct pfl_stream *stream, uint64_t offset)
{
    struct pfl_input *input = &stream->input;
    struct perf_event_header mark = {PFL_RECORD_FINISHED_ROUND, 0, HEADER_SIZE};
    mark = pfl_header_at(pfl_cursor_over(&mark, sizeof mark), stream->is_swapped);
    const uint8_t *found = NULL;
    while (!found && !stream->inflater.context && pfl_input_want(input, sizeof mark)) {
        found = memmem(input->ahead.at, pfl_cursor_left(&input->ahead), &mark, sizeof mark);
        input->ahead.at = found ? found : input->ahead.end - (sizeof mark - 1);
    }
    if (found && ++stream->damages <= MOST_TOLD_DAMAGES)
        pfl_notices_add(stream->notices,
                        "%s is damaged at offset %" PRIu64 "; the records up to offset %" PRIu64
                        " are left out%s",
                        input->name, offset, pfl_input_offset(input),
                        stream->damages < MOST_TOLD_DAMAGES ? ""
                                                            : ", and later damage is not told");
    return found;
}

/* With 2>&1, perf's own messages get between its records. */
static bool skip_text(struct pfl_stream *stream)
{
    struct pfl_input *input = &stream->input;
    size_t length = 0;
    while (length < LONGEST_LINE && pfl_input_want(input, length + 1) &&
           input->ahead.at[length] >= ' ' && input->ahead.at[length] <= '~')
        length++;
    if (length < HEADER_SIZE || !pfl_input_want(input, length + 1) ||
        input->ahead.at[length] != '\n')
        return false;
    if (!stream->has_text)
        pfl_notices_add(stream->notices,
                        "%s has text in place of a record at offset %" PRIu64
                        ", perhaps perf's own messages; it is skipped",
                        input->name, pfl_input_offset(input));
    stream->has_text = true;
    return pfl_input_skip(input, length + 1);
}

static void take_record(struct pfl_cursor *from, struct pfl_raw_record *record)
{
    record->bytes = pfl_cursor_take(from, record->header.size);
    record->body =
        pfl_cursor_from(pfl_cursor_over(record->bytes, record->header.size), HEADER_SIZE);
}

static int take_stored(struct pfl_stream *stream, struct pfl_raw_record *record,
                       struct perflet_error *error)
{
    struct pfl_input *input = &stream->input;
    for (;;) {
        bool has_header = pfl_input_want(input, HEADER_SIZE);
        record->offset = pfl_input_offset(input);
        if (peek_header(input->ahead, stream->is_swapped, &record->header))
            break;
        if (!pfl_cursor_left(&input->ahead) && !input->failure)
            return pfl_cursor_left(&stream->inflater.ahead)
                       ? give_up(stream, "ends inside the compressed record",
                                 stream->compressed_offset, error)
                       : 0;
        if (!skip_text(stream) && !skip_damage(stream, record->offset))
            return give_up(stream, has_header ? "is damaged" : "ends inside the record",
                           record->offset, error);
    }
    if (!pfl_input_want(input, record->header.size))
        return give_up(stream, "ends inside the record", record->offset, error);
    take_record(&input->ahead, record);
    pfl_stream_prefetch(input->ahead, record->header.size);
    record->is_mapped = input->pipe < 0;
    return 1;
}

/* Returns 1, 0 if the inflater has no whole record, or its failure. */
static int take_inflated(struct pfl_stream *stream, struct pfl_raw_record *record)
{
    struct pfl_inflater *inflater = &stream->inflater;
    int result = pfl_inflater_want(inflater, HEADER_SIZE);
    if (result > 0)
        result = peek_header(inflater->ahead, stream->is_swapped, &record->header)
                     ? pfl_inflater_want(inflater, record->header.size)
                     : -EBADMSG;
    if (result <= 0)
        return result;

    take_record(&inflater->ahead, record);
    record->offset = stream->compressed_offset;
    record->is_mapped = false;
    uint32_t type = record->header.type;
    bool belongs_outside = type == PFL_RECORD_COMPRESSED || type == PFL_RECORD_COMPRESSED2 ||
                           type == PFL_RECORD_AUXTRACE || type == PFL_RECORD_TRACING_DATA;
    return belongs_outside ? -EBADMSG : 1;
}

/* Deals with the bytes in or after a record that are no fields of it. As pfl_stream_next(). */
static int open_up(struct pfl_stream *stream, struct pfl_raw_record *record,
                   struct perflet_error *error)
{
    struct pfl_input *input = &stream->input;
    struct pfl_cursor body = record->body;
    uint64_t size;

    switch (record->header.type) {
    case PFL_RECORD_COMPRESSED2:
        size = pfl_cursor_ordered_u64(&body, stream->is_swapped);
        body = pfl_cursor_split(&body, size);
        if (body.failed)
            return give_up(stream, "is damaged", record->offset, error);
        __attribute__((fallthrough));
    case PFL_RECORD_COMPRESSED:
        stream->compressed_offset = record->offset;
        return pfl_inflater_give(&stream->inflater, body) < 0 ? pfl_fail_memory(error) : 1;
    case PFL_RECORD_AUXTRACE:
        size = pfl_cursor_ordered_u64(&body, stream->is_swapped);
        if (!pfl_input_skip(input, size))
            return give_up(stream, "ends inside the AUX data", record->offset, error);
        stream->aux_bytes += size;
        return 1;
    case PFL_RECORD_TRACING_DATA:
        size = pfl_cursor_ordered_u32(&body, stream->is_swapped);
        if (size > PFL_INPUT_LARGEST)
            return give_up(stream, "has over 256 MiB of tracing data", record->offset, error);
        if (!pfl_input_want(input, size))
            return give_up(stream, "ends inside the tracing data", record->offset, error);
        record->body = pfl_cursor_split(&input->ahead, size);
        return 1;
    default:
        return 1;
    }
}

int pfl_stream_next(struct pfl_stream *stream, struct pfl_raw_record *record,
                    struct perflet_error *error)
{
    for (;;) {
        int result = stream->inflater.context ? take_inflated(stream, record) : 0;
        if (result == -ENOMEM)
            return pfl_fail_memory(error);
        if (result < 0)
            return give_up(stream,
                           result == -EFBIG ? "expands beyond the limit on compressed data"
                                            : "is damaged in the compressed record",
                           stream->compressed_offset, error);
        if (result > 0)
            return 1;

        result = take_stored(stream, record, error);
        if (result > 0 && record->header.type >= PFL_RECORD_TRACING_DATA)
            result = open_up(stream, record, error);
        uint32_t type = record->header.type;
        if (result <= 0 || (type != PFL_RECORD_COMPRESSED && type != PFL_RECORD_COMPRESSED2 &&
                            type != PFL_RECORD_AUXTRACE))
            return result;
    }
}

void pfl_stream_close(struct pfl_stream *stream)
{
    pfl_input_close(&stream->input);
    pfl_inflater_free(&stream->inflater);
}
