#include "perfdata/header.h"

#include "base/error.h"
#include "event/attr.h"

#include <inttypes.h>

enum {
    PIPE_HEADER_SIZE = 16,
    FEATURE_BITS = 256,
    EVENT_TYPE_NAME_SIZE = 64,
    EVENT_UPDATE_NAME = 2,
};

static uint64_t take_word(const struct perflet_reader *reader, struct pfl_cursor *cursor)
{
    return pfl_cursor_ordered_u64(cursor, reader->is_swapped);
}

static struct pfl_file_section take_section(const struct perflet_reader *reader,
                                            struct pfl_cursor *cursor)
{
    uint64_t offset = take_word(reader, cursor);
    return (struct pfl_file_section){offset, take_word(reader, cursor)};
}

static struct pfl_cursor bytes_of(const struct perflet_reader *reader,
                                  struct pfl_file_section section)
{
    struct pfl_cursor rest = pfl_cursor_from(reader->file, section.offset);
    return pfl_cursor_split(&rest, section.size);
}

static int add_event(struct perflet_reader *reader, struct pfl_cursor stored, struct pfl_cursor ids,
                     struct perflet_error *error)
{
    size_t id_count = pfl_cursor_left(&ids) / 8;
    union perflet_attr *attr = pfl_arena_allocate(&reader->arena, sizeof *attr);
    uint64_t *id_list = pfl_arena_allocate(&reader->arena, (id_count + 1) * 8);
    if (!attr || !id_list)
        return pfl_fail_memory(error);
    size_t size = PFL_MIN(pfl_cursor_left(&stored), sizeof *attr);
    memcpy(attr, stored.at, size);
    if (reader->is_swapped)
        pfl_attr_swap(attr);
    attr->known.size = (uint32_t)size;
    for (size_t i = 0; i < id_count; i++)
        id_list[i] = take_word(reader, &ids);

    struct perflet_event event = {
        .name = "",
        .unit = pfl_attr_unit(&attr->known),
        .attr = &attr->known,
        .scale = 1,
        .leader = reader->events.count,
        .ids = id_list,
        .id_count = id_count,
    };
    if (!pfl_vector_push(&reader->events, event))
        return pfl_fail_memory(error);
    int result = pfl_demux_add(&reader->demux, &event, error);
    return result != -EINVAL
               ? result
               : pfl_fail(error, EBADMSG, "%s is damaged: its samples do not tell its events apart",
                          reader->name);
}

static int read_events(struct perflet_reader *reader, struct pfl_cursor entries,
                       uint64_t entry_size, struct perflet_error *error)
{
    uint64_t attr_size = entry_size - sizeof(struct pfl_file_section);
    if (attr_size < PERF_ATTR_SIZE_VER0 || attr_size > entry_size)
        return 0;
    uint64_t id_bytes = 0;
    int result = 0;
    while (result == 0 && pfl_cursor_left(&entries) >= entry_size) {
        struct pfl_cursor attr = pfl_cursor_split(&entries, attr_size);
        struct pfl_cursor ids = bytes_of(reader, take_section(reader, &entries));
        id_bytes += pfl_cursor_left(&ids);
        if (ids.failed || id_bytes > pfl_cursor_left(&reader->file))
            return pfl_fail(error, EBADMSG, "%s is damaged: an event's ids lie outside the file",
                            reader->name);
        result = add_event(reader, attr, ids, error);
    }
    return result;
}

static int set_name(struct perflet_reader *reader, struct perflet_event *event,
                    struct pfl_cursor text, struct perflet_error *error)
{
    const char *name = pfl_arena_copy(&reader->arena, text.at, pfl_cursor_left(&text));
    if (name && *name)
        event->name = name;
    return name ? 0 : pfl_fail_memory(error);
}

/* Old files name events by their config alone, which is clear enough only for tracepoints. */
static int read_event_types(struct perflet_reader *reader, struct pfl_cursor types,
                            struct perflet_error *error)
{
    int result = 0;
    while (result == 0 && pfl_cursor_left(&types)) {
        uint64_t config = take_word(reader, &types);
        struct pfl_cursor name =
            pfl_cursor_split(&types, PFL_MIN(pfl_cursor_left(&types), EVENT_TYPE_NAME_SIZE));
        pfl_vector_each (event, &reader->events)
            if (result == 0 && !*event->name && event->attr->config == config &&
                (event->attr->type == PERF_TYPE_TRACEPOINT || reader->events.count == 1))
                result = set_name(reader, event, name, error);
    }
    return result;
}

static void keep_feature(struct perflet_reader *reader, uint64_t number, struct pfl_cursor bytes)
{
    if (number < PFL_COUNT(reader->features))
        reader->features[number] = bytes;
    else if (pfl_cursor_left(&bytes))
        pfl_notices_add(&reader->notices,
                        "%s has a header feature that perflet does not know (%" PRIu64
                        "); it is skipped",
                        reader->name, number);
}

/* The bits are in words of the recorder's own size. Every perf since 3.2 sets the host name's. */
static void take_feature_bits(const struct perflet_reader *reader, struct pfl_cursor cursor,
                              uint64_t bits[FEATURE_BITS / 64])
{
    struct pfl_cursor again = cursor;
    uint64_t first = take_word(reader, &again);
    bool is_narrow =
        reader->is_swapped != PFL_BIG_ENDIAN && !(first >> PFL_FEATURE_HOSTNAME & 1) && first >> 32;
    for (size_t i = 0; i < FEATURE_BITS / 64; i++) {
        bits[i] = take_word(reader, &cursor);
        if (is_narrow)
            bits[i] = bits[i] << 32 | bits[i] >> 32;
    }
}

static void find_features(struct perflet_reader *reader, struct pfl_cursor bitmap,
                          uint64_t table_offset)
{
    uint64_t bits[FEATURE_BITS / 64];
    take_feature_bits(reader, bitmap, bits);
    struct pfl_cursor table = pfl_cursor_from(reader->file, table_offset);
    bool is_whole = true;
    for (unsigned number = 0; number < FEATURE_BITS; number++) {
        if (!(bits[number / 64] >> number % 64 & 1))
            continue;
        struct pfl_cursor bytes = bytes_of(reader, take_section(reader, &table));
        is_whole &= !table.failed && !bytes.failed;
        keep_feature(reader, number, bytes);
    }
    if (!is_whole)
        pfl_notices_add(&reader->notices,
                        "%s is cut short or damaged after its records, which end at offset %" PRIu64
                        "; names and build ids may be missing",
                        reader->name, table_offset);
}

static int read_file_form(struct perflet_reader *reader, struct pfl_input *input, uint64_t size,
                          struct perflet_error *error)
{
    struct pfl_cursor header = reader->file;
    header = pfl_cursor_split(&header, PFL_MIN(size, sizeof(struct pfl_file_header)));
    pfl_cursor_take(&header, PIPE_HEADER_SIZE);
    uint64_t entry_size = take_word(reader, &header);
    struct pfl_file_section attrs = take_section(reader, &header);
    struct pfl_file_section data = take_section(reader, &header);
    struct pfl_file_section types = take_section(reader, &header);
    if (header.failed)
        return pfl_fail(error, EBADMSG, "%s is cut short inside its header", reader->name);

    int result = read_events(reader, bytes_of(reader, attrs), entry_size, error);
    if (result == 0)
        result = read_event_types(reader, bytes_of(reader, types), error);
    if (result < 0)
        return result;
    if (!reader->events.count)
        return pfl_fail(error, EBADMSG, "%s is damaged: its list of events is missing",
                        reader->name);
    reader->events_are_final = true;

    input->ahead = pfl_cursor_from(reader->file, data.offset);
    if (input->ahead.failed)
        return pfl_fail(error, EBADMSG, "%s is damaged: its records lie outside the file",
                        reader->name);
    if (!data.size) {
        reader->is_unfinished = true;
        pfl_notices_add(&reader->notices,
                        "%s is unfinished, so its recorder was killed, ran out of space or still "
                        "runs; reading what it holds",
                        reader->name);
    } else if (data.size > pfl_cursor_left(&input->ahead)) {
        pfl_notices_add(&reader->notices,
                        "%s is cut short by %" PRIu64 " bytes or more, at offset %zu; reading what "
                        "it holds",
                        reader->name, data.size - pfl_cursor_left(&input->ahead),
                        pfl_cursor_left(&reader->file));
    } else {
        input->ahead = bytes_of(reader, data);
        find_features(reader, header, data.offset + data.size);
    }
    return 0;
}

int pfl_header_read(struct perflet_reader *reader, struct pfl_stream *stream,
                    struct perflet_error *error)
{
    struct pfl_input *input = &stream->input;
    pfl_input_want(input, PIPE_HEADER_SIZE);
    struct pfl_cursor start = input->ahead;
    if (!pfl_cursor_left(&start))
        return pfl_fail(error, EBADMSG, "%s is not a recording: it is %s", reader->name,
                        input->pipe < 0 ? "empty"
                                        : "not a regular file, and nothing comes from it");

    /* The first version of the magic number is text, which says nothing of the byte order. */
    uint64_t magic = pfl_cursor_u64(&start);
    uint64_t size = pfl_cursor_u64(&start);
    bool is_first_version = memcmp(&magic, "PERFFILE", sizeof magic) == 0;
    if (!is_first_version && magic != PFL_FILE_MAGIC && magic != __builtin_bswap64(PFL_FILE_MAGIC))
        return pfl_fail(error, EBADMSG, "%s is not a recording: it does not start like perf.data",
                        reader->name);
    reader->is_swapped = is_first_version ? size > UINT32_MAX : magic != PFL_FILE_MAGIC;
    stream->is_swapped = reader->is_swapped;
    size = reader->is_swapped ? __builtin_bswap64(size) : size;

    if (size == PIPE_HEADER_SIZE) {
        pfl_input_skip(input, size);
        return 0;
    }
    int result = input->pipe < 0 ? 0 : pfl_input_spool(input, error);
    reader->file = input->file;
    return result < 0 ? result : read_file_form(reader, input, size, error);
}

static int add_attr_record(struct perflet_reader *reader, struct pfl_cursor body, uint64_t offset,
                           struct perflet_error *error)
{
    struct pfl_cursor size_field = pfl_cursor_from(body, offsetof(struct perf_event_attr, size));
    uint32_t size = pfl_cursor_ordered_u32(&size_field, reader->is_swapped);
    struct pfl_cursor attr = pfl_cursor_split(&body, PFL_MAX(size, PERF_ATTR_SIZE_VER0));
    if (!attr.failed && !reader->events_are_final)
        return add_event(reader, attr, body, error);
    if (!reader->has_ignored_event)
        pfl_notices_add(&reader->notices, "%s has %s at offset %" PRIu64 ", which is left out",
                        reader->name,
                        attr.failed ? "a damaged event" : "an event after its samples", offset);
    reader->has_ignored_event = true;
    return 0;
}

static int add_feature_record(struct perflet_reader *reader, uint64_t number,
                              struct pfl_cursor body, struct perflet_error *error)
{
    if (reader->events_are_final)
        return 0;
    const void *copy = pfl_arena_copy(&reader->arena, body.at, pfl_cursor_left(&body));
    if (!copy)
        return pfl_fail_memory(error);
    keep_feature(reader, number, pfl_cursor_over(copy, pfl_cursor_left(&body)));
    return 0;
}

static int update_event(struct perflet_reader *reader, struct pfl_cursor body,
                        struct perflet_error *error)
{
    uint64_t kind = take_word(reader, &body);
    size_t index = pfl_demux_find(&reader->demux, take_word(reader, &body));
    if (kind != EVENT_UPDATE_NAME || index == SIZE_MAX || reader->events_are_final)
        return 0;
    return set_name(reader, &reader->events.items[index], body, error);
}

int pfl_header_add_record(struct perflet_reader *reader, const struct pfl_raw_record *record,
                          struct perflet_error *error)
{
    struct pfl_cursor body = record->body;
    uint64_t number;
    int result;

    switch (record->header.type) {
    case PFL_RECORD_ATTR:
        result = add_attr_record(reader, body, record->offset, error);
        break;
    case PFL_RECORD_EVENT_TYPE:
        if (pfl_take_frame_tag(&body))
            return 0;
        result = read_event_types(reader, record->body, error);
        break;
    case PFL_RECORD_TRACING_DATA:
        result = add_feature_record(reader, PFL_FEATURE_TRACING_DATA, body, error);
        break;
    case PFL_RECORD_FEATURE:
        number = take_word(reader, &body);
        result = add_feature_record(reader, number, body, error);
        break;
    case PFL_RECORD_EVENT_UPDATE:
        return update_event(reader, body, error);
    case PFL_RECORD_BUILD_ID:
        body = pfl_cursor_over(record->bytes, record->header.size);
        return pfl_build_ids_add(&reader->build_ids, body, reader->is_swapped) == -ENOMEM
                   ? pfl_fail_memory(error)
                   : 0;
    default:
        return 0;
    }
    return result < 0 ? result : 1;
}
