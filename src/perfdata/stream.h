/* The records of one file, as they lie in it, with the compressed ones opened up. */
#ifndef PFL_PERFDATA_STREAM_H
#define PFL_PERFDATA_STREAM_H

#include "base/notices.h"
#include "perfdata/input.h"
#include "perfdata/zstd_stream.h"

#include <linux/perf_event.h>

struct pfl_stream {
    struct pfl_input input; /* `ahead` is at the next record, and ends with the last */
    struct pfl_inflater inflater;
    uint64_t compressed_offset; /* of the record that the inflater was given last */
    struct pfl_notices *notices;
    bool is_swapped; /* it is in the other byte order */
    bool has_text;
    uint64_t aux_bytes, damages; /* skipped so far */
};

struct pfl_raw_record {
    struct perf_event_header header; /* in our byte order */
    const uint8_t *bytes;            /* as in the file, from the header on; perhaps unaligned */
    struct pfl_cursor body;          /* for tracing data, what follows the record */
    uint64_t offset;                 /* in the file; or that of the compressed record around it */
    bool is_mapped;                  /* if not, the bytes last only until the next call */
};

/*
 * Returns 1 and the next record, or 0 at the end of what is intact. Damage leaves a notice. AUX
 * data are skipped with the record that announces them. Of tracing data, only header and body are
 * valid.
 */
int pfl_stream_next(struct pfl_stream *stream, struct pfl_raw_record *record,
                    struct perflet_error *error);

/* Each header tells where the next one is, so without this each is waited for in turn. */
static inline void pfl_stream_prefetch(struct pfl_cursor ahead, size_t record_size)
{
    enum {
        DISTANCE = 2048,
        MOST = 512
    };
    size_t far = PFL_MAX(record_size, DISTANCE);
    size_t end = PFL_MIN(far + PFL_MIN(record_size, MOST) + 1, pfl_cursor_left(&ahead));
    for (size_t at = far; at < end; at += 64)
        __builtin_prefetch(ahead.at + at);
}

/* A shortcut for most records: takes the next one if it is a sample that can be read in place. */
static inline const struct perf_event_header *pfl_stream_next_sample(struct pfl_stream *stream)
{
    struct pfl_cursor *ahead = &stream->input.ahead;
    const struct perf_event_header *header = (const void *)ahead->at;
    if (stream->input.pipe >= 0 || stream->is_swapped || stream->inflater.context ||
        (uintptr_t)ahead->at % 8 || pfl_cursor_left(ahead) < sizeof *header ||
        header->type != PERF_RECORD_SAMPLE || header->size < sizeof *header ||
        header->size > pfl_cursor_left(ahead))
        return NULL;
    ahead->at += header->size;
    pfl_stream_prefetch(*ahead, header->size);
    return header;
}

void pfl_stream_close(struct pfl_stream *stream);

#endif
