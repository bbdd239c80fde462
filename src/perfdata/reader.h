#ifndef PFL_PERFDATA_READER_H
#define PFL_PERFDATA_READER_H

#include "base/cursor.h"
#include "base/notices.h"
#include "perfdata/format.h"
#include "record/demux.h"
#include "record/order.h"

#include <perflet/reader.h>

struct perflet_reader {
    const char *name; /* for messages */
    struct pfl_cursor file;
    struct pfl_file_header header;
    PFL_VECTOR(struct perflet_event) events;
    const char *machine; /* the `uname -m` of where it was recorded */
    struct pfl_notices notices;
    struct pfl_arena arena;

    struct pfl_cursor data; /* the records that are not queued yet */
    struct pfl_demux demux;
    struct pfl_order order;
    uint64_t safe_time;      /* no record that is still to come is earlier */
    uint64_t previous_round; /* the latest time in the rounds before this one */
    const uint8_t *released; /* the pages below were given back */
    uint64_t skipped;        /* malformed records */
    bool at_end;
    uint64_t scratch[(UINT16_MAX + 1) / 8];
};

/* Like perflet_reader_open(), for a descriptor that stays the caller's. */
int pfl_reader_open_fd(int fd, const char *name, struct perflet_reader **reader,
                       struct perflet_error *error);

/* Fills in the header, the events, the machine and `data` from `file`. */
int pfl_reader_read_header(struct perflet_reader *reader, struct perflet_error *error);

#endif
