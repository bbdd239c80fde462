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
void pfl_stream_close(struct pfl_stream *stream);

#endif
