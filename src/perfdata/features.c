/* What perf's features add to the bare attributes of the events. */
#include "perfdata/header.h"

#include "base/error.h"
#include "base/text.h"
#include "event/generic.h"
#include "perfdata/tracing.h"

#include <inttypes.h>
#include <sys/utsname.h>

static uint32_t take_number(const struct perflet_reader *reader, struct pfl_cursor *cursor)
{
    return pfl_cursor_ordered_u32(cursor, reader->is_swapped);
}

static const char *take_string(const struct perflet_reader *reader, struct pfl_cursor *cursor)
{
    struct pfl_cursor text = pfl_cursor_split(cursor, take_number(reader, cursor));
    return pfl_cursor_string(&text);
}

const char *pfl_reader_feature_text(const struct perflet_reader *reader, enum pfl_feature feature)
{
    struct pfl_cursor cursor = reader->features[feature];
    return take_string(reader, &cursor);
}

static void read_names(struct perflet_reader *reader)
{
    struct pfl_cursor in = reader->features[PFL_FEATURE_EVENT_DESC];
    uint32_t count = take_number(reader, &in);
    uint32_t attr_size = take_number(reader, &in);
    for (size_t i = 0; i < count && !in.failed; i++) {
        pfl_cursor_take(&in, attr_size);
        uint32_t id_count = take_number(reader, &in);
        const char *name = take_string(reader, &in);
        struct pfl_cursor ids = pfl_cursor_split(&in, (uint64_t)id_count * 8);

        /* perf inject may drop events and leave this list as it was, so the id comes first. */
        uint64_t id = pfl_cursor_ordered_u64(&ids, reader->is_swapped);
        size_t index =
            id_count && reader->demux.by_id.count ? pfl_demux_find(&reader->demux, id) : i;
        if (index < reader->events.count && !*reader->events.items[index].name)
            reader->events.items[index].name = name;
    }
}

static void read_groups(struct perflet_reader *reader)
{
    struct pfl_cursor in = reader->features[PFL_FEATURE_GROUP_DESC];
    size_t done = 0;
    for (uint32_t left = take_number(reader, &in); left && !in.failed; left--) {
        take_string(reader, &in);
        size_t leader = take_number(reader, &in);
        size_t members = take_number(reader, &in);
        if (leader < done || leader >= reader->events.count)
            break;
        for (done = leader; done - leader < members && done < reader->events.count; done++)
            reader->events.items[done].leader = leader;
    }
}

/* The type of the PMU of that name, or 0. */
static uint32_t find_pmu(const struct perflet_reader *reader, const char *name)
{
    struct pfl_cursor in = reader->features[PFL_FEATURE_PMU_MAPPINGS];
    for (uint32_t left = take_number(reader, &in); left && !in.failed; left--) {
        uint32_t type = take_number(reader, &in);
        if (strcmp(take_string(reader, &in), name) == 0)
            return type;
    }
    return 0;
}

static void read_core_types(struct perflet_reader *reader)
{
    enum {
        MOST_CORE_TYPES = 16
    };

    struct pfl_cursor in = reader->features[PFL_FEATURE_HYBRID_TOPOLOGY];
    uint32_t count = take_number(reader, &in);
    for (uint32_t i = 0; i < count && i < MOST_CORE_TYPES; i++) {
        uint32_t pmu = find_pmu(reader, take_string(reader, &in));
        const char *cpus = take_string(reader, &in);
        pfl_vector_each (event, &reader->events) {
            uint32_t type = event->attr->type;
            if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE)
                type = (uint32_t)(event->attr->config >> PFL_PMU_TYPE_SHIFT);
            if (pmu && type == pmu && *cpus)
                event->cpus = cpus;
        }
    }
}

/* An old pipe has no names for its events, nor has a file that was never finished. */
static const char *make_up_name(struct pfl_arena *arena, const struct perflet_event *event)
{
    const struct perf_event_attr *attr = event->attr;
    if (event->format && pfl_text_starts_with(event->format, "name: ")) {
        const char *name = event->format + strlen("name: ");
        return pfl_arena_format(arena, "%s:%.*s", event->system, (int)strcspn(name, "\n"), name);
    }
    const char *name = pfl_generic_name(attr->type, attr->config);
    return name ? name
                : pfl_arena_format(arena, "%u:%#" PRIx64, attr->type, (uint64_t)attr->config);
}

int pfl_features_apply(struct perflet_reader *reader, struct perflet_error *error)
{
    read_names(reader);
    read_groups(reader);
    read_core_types(reader);
    if (pfl_tracing_decode(reader->features[PFL_FEATURE_TRACING_DATA], reader->events.items,
                           reader->events.count, &reader->arena) < 0)
        return pfl_fail_memory(error);
    pfl_vector_each (event, &reader->events)
        if (!*event->name && !(event->name = make_up_name(&reader->arena, event)))
            return pfl_fail_memory(error);

    int result = pfl_build_ids_add(&reader->build_ids, reader->features[PFL_FEATURE_BUILD_ID],
                                   reader->is_swapped);
    if (result == -EBADMSG)
        pfl_notices_add(&reader->notices, "%s has a damaged table of build ids", reader->name);

    struct utsname here;
    reader->is_own =
        pfl_text_starts_with(pfl_reader_feature_text(reader, PFL_FEATURE_VERSION), "perflet");
    reader->machine = pfl_reader_feature_text(reader, PFL_FEATURE_ARCH);
    if (!*reader->machine && uname(&here) == 0)
        reader->machine = pfl_arena_format(&reader->arena, "%s", here.machine);
    return reader->machine && result != -ENOMEM ? 0 : pfl_fail_memory(error);
}
