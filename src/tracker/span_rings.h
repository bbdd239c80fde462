/*
 * Finds the rings in which programs mark their spans (ring/span_ring.h), and turns the marks into
 * records. Those are KSYMBOL records that remove no symbol, which perf passes over.
 */
#ifndef PFL_TRACKER_SPAN_RINGS_H
#define PFL_TRACKER_SPAN_RINGS_H

#include "base/notices.h"
#include "ring/span_ring.h"
#include "tracker/proc_scan.h"
#include "tracker/tracker.h"

enum {
    PFL_KSYMBOL_SPAN = 0x5053, /* its `ksym_type`; `len` and `name` are a mark's depth and name */
    PFL_KSYMBOL_UNREGISTER = 1 << 0,
    PFL_KSYMBOL_DUMP = 1 << 14, /* a request for one, at a depth that no span has */
    PFL_KSYMBOL_REMINDER = 1 << 15,
};

static inline bool pfl_record_is_span(const struct perflet_record *record)
{
    return record->type == PERF_RECORD_KSYMBOL && record->ksymbol.ksym_type == PFL_KSYMBOL_SPAN;
}

static inline bool pfl_record_is_dump_request(const struct perflet_record *record)
{
    return pfl_record_is_span(record) && (record->ksymbol.flags & PFL_KSYMBOL_DUMP);
}

struct pfl_span_reader {
    struct pfl_span_ring *ring; /* the program can write anything there */
    int fd;
    uint64_t inode;
    uint32_t next, limit;   /* numbers of marks */
    uint32_t gap;           /* with `has_gap`: marks may be missing before this one */
    uint32_t dump_requests; /* as last read */
    bool has_gap;
    uint64_t last_time;
    uint64_t stuck_since;   /* when `next` was first found half written, or 0 */
    struct pfl_map threads; /* that have a span open: tid to pid + 1 */
};

/* Starts as all zeros but for the first group. Failures are those of `handle`, or -ENOMEM. */
struct pfl_span_rings {
    const struct pfl_tracker *tracker;
    pfl_record_handler *handle; /* NULL to look for no rings */
    void *context;

    PFL_VECTOR(struct pfl_span_reader) readers;
    uint64_t last_sweep;
    uint64_t gaps, marks, strangers;
    bool has_ignored; /* a ring, for lack of `handle`; atomic */
    struct pfl_notices notices;
};

void pfl_span_rings_free(struct pfl_span_rings *rings);

/* Opens the rings of a process, if the record is the mapping of one. */
int pfl_span_rings_take_record(struct pfl_span_rings *rings, const struct perflet_record *record);

/* Passes on the marks up to `time`. */
int pfl_span_rings_advance(struct pfl_span_rings *rings, uint64_t time);

/* Does that, passes on requests for dumps, and lets the programs write more. */
int pfl_span_rings_end_round(struct pfl_span_rings *rings, uint64_t time);

/* Without `handle`, any thread may call it. */
void pfl_span_rings_explain(const struct pfl_span_rings *rings, struct pfl_notices *notices);

#endif
