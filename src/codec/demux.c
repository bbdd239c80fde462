#include "codec/demux.h"

#include "base/abi.h"
#include "base/error.h"
#include "codec/swap.h"

static int words_of(const struct perf_event_attr *attr, uint64_t fields)
{
    return __builtin_popcountll(attr->sample_type & fields);
}

/* The position of `field`, given those before it in a sample and those after it in a sample_id. */
static struct pfl_position locate(const struct perf_event_attr *attr, uint64_t field,
                                  uint64_t before, uint64_t after)
{
    if (!(attr->sample_type & field))
        return (struct pfl_position){0};
    return (struct pfl_position){1 + words_of(attr, before),
                                 attr->sample_id_all ? -1 - words_of(attr, after) : 0};
}

static struct pfl_position locate_id(const struct perf_event_attr *attr)
{
    if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
        return locate(attr, PERF_SAMPLE_IDENTIFIER, 0, 0);
    return locate(attr, PERF_SAMPLE_ID,
                  PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
                  PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
}

static struct pfl_position locate_time(const struct perf_event_attr *attr)
{
    return locate(attr, PERF_SAMPLE_TIME, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
                  PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                      PERF_SAMPLE_IDENTIFIER);
}

int pfl_demux_add(struct pfl_demux *demux, const struct perflet_event *event,
                  struct perflet_error *error)
{
    struct pfl_position id = locate_id(event->attr);
    if (demux->events.count && (!id.in_sample || id.in_sample != demux->id.in_sample))
        return pfl_fail(error, EINVAL, "the samples of '%s' cannot be told from the others",
                        event->name);
    if (!demux->events.count)
        demux->id = id;

    if (!pfl_vector_reserve(&demux->events, demux->events.count + 1))
        return pfl_fail_memory(error);
    struct pfl_demux_event *added = &demux->events.items[demux->events.count];
    added->time = locate_time(event->attr);
    int result = perflet_codec_open(event->attr, &added->codec, error);
    if (result < 0)
        return result;
    demux->events.count++;

    for (size_t i = 0; i < event->id_count; i++)
        if (!pfl_demux_add_id(demux, event->ids[i], demux->events.count - 1))
            return pfl_fail_memory(error);
    return 0;
}

void pfl_demux_free(struct pfl_demux *demux)
{
    pfl_vector_each (event, &demux->events)
        perflet_codec_close(event->codec);
    pfl_vector_free(&demux->events);
    pfl_map_free(&demux->by_id);
}

static uint64_t peek(const struct perf_event_header *header, struct pfl_position position)
{
    int words = header->size / 8;
    int at = header->type == PERF_RECORD_SAMPLE ? position.in_sample : words + position.in_other;
    bool present = at > 0 && at < words && header->type < PFL_RECORD_FIRST_USER_TYPE;
    return present ? ((const uint64_t *)header)[at] : 0;
}

/* Records that tools make up belong to the first event. */
static size_t event_of_id(const struct pfl_demux *demux, uint32_t type, uint64_t id)
{
    size_t found = pfl_demux_find(demux, id);
    bool is_made_up = !id || type != PERF_RECORD_SAMPLE;
    return found == SIZE_MAX && is_made_up && demux->events.count ? 0 : found;
}

/* The index of the record's event, or SIZE_MAX. */
static size_t find_event(const struct pfl_demux *demux, const struct perf_event_header *header)
{
    return demux->events.count == 1 ? 0 : event_of_id(demux, header->type, peek(header, demux->id));
}

void pfl_demux_swap(struct pfl_demux *demux, struct perf_event_header *header)
{
    uint64_t id = __builtin_bswap64(peek(header, demux->id));
    size_t event = demux->events.count == 1 ? 0 : event_of_id(demux, header->type, id);
    if (event != SIZE_MAX)
        pfl_record_swap(demux->events.items[event].codec, header);
}

uint64_t pfl_demux_time(const struct pfl_demux *demux, const struct perf_event_header *header)
{
    size_t event = find_event(demux, header);
    return event == SIZE_MAX ? 0 : peek(header, demux->events.items[event].time);
}

int pfl_demux_decode(struct pfl_demux *demux, const struct perf_event_header *header,
                     struct perflet_record **record, struct perflet_error *error)
{
    size_t event = find_event(demux, header);
    if (event == SIZE_MAX)
        return pfl_fail(error, EBADMSG, "a sample belongs to no known event");
    int result =
        perflet_codec_decode(demux->events.items[event].codec, header, header->size, record, error);
    if (result == 0)
        (*record)->event = event;
    return result;
}
