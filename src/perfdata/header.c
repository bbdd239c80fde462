/* What a perf.data file says about its records: the header, the events and perf's features. */
#include "perfdata/reader.h"

#include "base/abi.h"
#include "base/error.h"
#include "event/generic.h"
#include "perfdata/tracing.h"

#include <inttypes.h>
#include <sys/utsname.h>

enum {
    PIPE_HEADER_SIZE = 16,
};

static struct pfl_cursor section_of(const struct perflet_reader *reader,
                                    struct pfl_file_section section)
{
    struct pfl_cursor rest = pfl_cursor_from(reader->file, section.offset);
    return pfl_cursor_split(&rest, section.size);
}

static bool has_feature(const struct perflet_reader *reader, enum pfl_feature feature)
{
    return reader->header.features[0] >> feature & 1;
}

/* Empty if the file lacks the feature. */
static struct pfl_cursor feature_of(const struct perflet_reader *reader, enum pfl_feature feature)
{
    const struct pfl_file_header *header = &reader->header;
    struct pfl_file_section section = {0};
    uint64_t before = (uint64_t)__builtin_popcountll(header->features[0] & ((1ULL << feature) - 1));
    struct pfl_cursor table = pfl_cursor_from(
        reader->file, header->data.offset + header->data.size + before * sizeof section);
    if (has_feature(reader, feature) && header->data.size)
        pfl_cursor_copy(&table, &section, sizeof section);
    return section_of(reader, section);
}

static const char *take_string(struct pfl_cursor *cursor)
{
    struct pfl_cursor text = pfl_cursor_split(cursor, pfl_cursor_u32(cursor));
    return pfl_cursor_string(&text);
}

static int check_form(struct perflet_reader *reader, struct perflet_error *error)
{
    struct pfl_cursor start = reader->file;
    uint64_t magic = pfl_cursor_u64(&start);
    uint64_t size = pfl_cursor_u64(&start);
    start = reader->file;
    pfl_cursor_copy(&start, &reader->header, sizeof reader->header);

    const char *form = NULL;
    if (magic == __builtin_bswap64(PFL_FILE_MAGIC))
        form = "from a machine of the other byte order";
    else if (magic != PFL_FILE_MAGIC)
        return pfl_fail(error, EBADMSG, "%s is not a recording: it does not start like perf.data",
                        reader->name);
    else if (size == PIPE_HEADER_SIZE)
        form = "in perf's pipe form";
    else if (start.failed)
        return pfl_fail(error, EBADMSG, "%s is cut short inside its header", reader->name);
    else if (has_feature(reader, PFL_FEATURE_COMPRESSED))
        form = "compressed";
    else if (has_feature(reader, PFL_FEATURE_DIR_FORMAT))
        form = "in perf's directory form";
    return form ? pfl_fail(error, EOPNOTSUPP, "%s is %s, which perflet %s cannot read",
                           reader->name, form, perflet_version())
                : 0;
}

/* A file that was never finished has no names for its events. */
static const char *make_up_name(struct pfl_arena *arena, const struct perf_event_attr *attr)
{
    const char *name = pfl_generic_name(attr->type, attr->config);
    return name ? name
                : pfl_arena_format(arena, "%u:%#" PRIx64, attr->type, (uint64_t)attr->config);
}

static int add_event(struct perflet_reader *reader, struct pfl_cursor entry, const char *name,
                     struct perflet_error *error)
{
    struct pfl_file_section section;
    size_t size = pfl_cursor_left(&entry) - sizeof section;
    const void *stored = pfl_cursor_take(&entry, size);
    pfl_cursor_copy(&entry, &section, sizeof section);
    struct pfl_cursor ids = section_of(reader, section);
    if (!stored || ids.failed)
        return pfl_fail(error, EBADMSG, "%s is damaged: an event's ids lie outside the file",
                        reader->name);

    union perflet_attr *attr = pfl_arena_allocate(&reader->arena, sizeof *attr);
    if (!attr)
        return pfl_fail_memory(error);
    memcpy(attr, stored, PFL_MIN(size, sizeof *attr));
    attr->known.size = (uint32_t)PFL_MIN(size, sizeof *attr);

    struct perflet_event event = {
        .name = *name ? name : make_up_name(&reader->arena, &attr->known),
        .unit = pfl_attr_unit(&attr->known),
        .attr = &attr->known,
        .scale = 1,
        .leader = reader->events.count,
        .ids = pfl_arena_copy(&reader->arena, ids.at, pfl_cursor_left(&ids)),
        .id_count = pfl_cursor_left(&ids) / 8,
    };
    if (!event.name || !event.ids || !pfl_vector_push(&reader->events, event))
        return pfl_fail_memory(error);
    return pfl_demux_add(&reader->demux, &event, error);
}

static int read_events(struct perflet_reader *reader, struct perflet_error *error)
{
    uint64_t entry_size = reader->header.attr_size;
    struct pfl_cursor entries = section_of(reader, reader->header.attrs);
    if (entry_size < PERF_ATTR_SIZE_VER0 + sizeof(struct pfl_file_section) ||
        pfl_cursor_left(&entries) < entry_size)
        return pfl_fail(error, EBADMSG, "%s is damaged: its list of events is missing",
                        reader->name);

    struct pfl_cursor names = feature_of(reader, PFL_FEATURE_EVENT_DESC);
    pfl_cursor_u32(&names);
    uint32_t attr_size = pfl_cursor_u32(&names);

    int result = 0;
    while (result == 0 && pfl_cursor_left(&entries) >= entry_size) {
        pfl_cursor_take(&names, attr_size);
        uint32_t id_count = pfl_cursor_u32(&names);
        const char *name = take_string(&names);
        pfl_cursor_array(&names, id_count, 8);
        result = add_event(reader, pfl_cursor_split(&entries, entry_size), name, error);
    }
    return result;
}

static int find_data(struct perflet_reader *reader, struct perflet_error *error)
{
    struct pfl_file_section section = reader->header.data;
    reader->data = pfl_cursor_from(reader->file, section.offset);
    if (reader->data.failed)
        return pfl_fail(error, EBADMSG, "%s is damaged: its records lie outside the file",
                        reader->name);

    if (!section.size)
        pfl_notices_add(&reader->notices,
                        "%s is unfinished, so its recorder was killed or still runs; reading what "
                        "it holds",
                        reader->name);
    else if (section.size > pfl_cursor_left(&reader->data))
        pfl_notices_add(&reader->notices,
                        "%s is cut short by %" PRIu64 " bytes or more; reading what it holds",
                        reader->name, section.size - pfl_cursor_left(&reader->data));
    else
        reader->data = section_of(reader, section);
    return 0;
}

int pfl_reader_read_header(struct perflet_reader *reader, struct perflet_error *error)
{
    int result = check_form(reader, error);
    if (result == 0)
        result = read_events(reader, error);
    if (result < 0)
        return result;

    if (pfl_tracing_decode(feature_of(reader, PFL_FEATURE_TRACING_DATA), reader->events.items,
                           reader->events.count, &reader->arena) < 0)
        return pfl_fail_memory(error);

    struct pfl_cursor arch = feature_of(reader, PFL_FEATURE_ARCH);
    struct utsname here;
    reader->machine = take_string(&arch);
    if (!*reader->machine && uname(&here) == 0)
        reader->machine = pfl_arena_format(&reader->arena, "%s", here.machine);
    return reader->machine ? find_data(reader, error) : pfl_fail_memory(error);
}
