/* Decodes a stream that mixes the records of several events. All zeros is an empty one. */
#ifndef PFL_CODEC_DEMUX_H
#define PFL_CODEC_DEMUX_H

#include "base/map.h"
#include "base/vector.h"

#include <perflet/record.h>

/* Which word of a record holds a field: 0 for none, n from the start, or -n from the end. */
struct pfl_position {
    int in_sample, in_other;
};

struct pfl_demux_event {
    struct perflet_codec *codec;
    struct pfl_position time;
};

struct pfl_demux {
    PFL_VECTOR(struct pfl_demux_event) events;
    struct pfl_map by_id; /* to the event's index + 1 */
    struct pfl_position id;
};

int pfl_demux_add(struct pfl_demux *demux, const struct perflet_event *event,
                  struct perflet_error *error);

/* Makes one more id stand for the event at `index`. False when memory runs out. */
static inline bool pfl_demux_add_id(struct pfl_demux *demux, uint64_t id, size_t index)
{
    return pfl_map_set(&demux->by_id, id, index + 1);
}

/* The index of the event that has this id, or SIZE_MAX. */
static inline size_t pfl_demux_find(const struct pfl_demux *demux, uint64_t id)
{
    return (size_t)pfl_map_get(&demux->by_id, id) - 1;
}

void pfl_demux_free(struct pfl_demux *demux);

/* These take a record that is aligned, and whose header is known to give a readable size. */

/* The record's time, without decoding it; 0 if it has none. */
uint64_t pfl_demux_time(const struct pfl_demux *demux, const struct perf_event_header *header);

/* Converts the body of a record from the other byte order, in place. Its header is converted. */
void pfl_demux_swap(struct pfl_demux *demux, struct perf_event_header *header);

int pfl_demux_decode(struct pfl_demux *demux, const struct perf_event_header *header,
                     struct perflet_record **record, struct perflet_error *error);

#endif
