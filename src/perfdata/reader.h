#ifndef PFL_PERFDATA_READER_H
#define PFL_PERFDATA_READER_H

#include "base/notices.h"
#include "perfdata/build_ids.h"
#include "perfdata/format.h"
#include "perfdata/queue.h"

#include <perflet/reader.h>

struct perflet_reader {
    const char *name;       /* for messages */
    struct pfl_cursor file; /* the one with the header; empty if that is a pipe */
    bool is_swapped;        /* it is in the other byte order */
    bool is_unfinished;     /* its recorder never came to write the features */
    bool is_own;            /* perflet recorded it */
    PFL_VECTOR(struct perflet_event) events;
    bool events_are_final, has_ignored_event;
    const char *machine; /* the `uname -m` of where it was recorded */
    struct pfl_cursor features[PFL_FEATURE_FIRST_UNKNOWN]; /* empty where it lacks one */
    PFL_VECTOR(struct perflet_fact) facts;
    struct pfl_build_ids build_ids;
    struct pfl_notices notices;
    struct pfl_arena arena;

    struct pfl_demux demux;
    struct pfl_queue queue;
    uint64_t last_time;
    uint64_t malformed, unknown, late; /* counts of records */
    uint32_t unknown_type;             /* the first */
};

/* The last step of opening: reads on until the events are known. */
int pfl_reader_begin(struct perflet_reader *reader, struct perflet_error *error);

/* Like perflet_reader_next(). The record may be changed, until the next call. */
int pfl_reader_next(struct perflet_reader *reader, struct perflet_record **record,
                    struct perflet_error *error);

/* The text of a feature that is one string, such as the host's name; or "". */
const char *pfl_reader_feature_text(const struct perflet_reader *reader, enum pfl_feature feature);

#endif
