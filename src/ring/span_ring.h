/*
 * The ring into which a program writes where its spans begin and end. It is a memfd, which a
 * recorder learns of because its first page is also mapped as code.
 *
 * The program writes only while `head` is short of `limit`, and recorders keep moving the limit. So
 * it stops by itself when they are gone, and the first marks wait for one that is about to come.
 * Nothing is taken out, so there may be several recorders. A child of a fork has the same ring.
 */
#ifndef PFL_RING_SPAN_RING_H
#define PFL_RING_SPAN_RING_H

#include <stdbool.h>
#include <stdint.h>

/* Programs keep the layout that they were linked with, so another layout needs another name. */
#define PFL_SPAN_RING_NAME "perflet-spans-1"

enum {
    PFL_SPAN_DEPTH = 16,
    PFL_SPAN_NAME_SIZE = 44,
    PFL_SPAN_MARKS = 1 << 16,
    PFL_SPAN_FIRST_MARKS = 1 << 14,
};

/* The thread's spans from `depth` on end. If there is a name, one begins at that depth. */
struct pfl_span_mark {
    uint64_t time;
    uint32_t number; /* atomic, and written last: its place in the ring's history, + 1 */
    uint32_t tid;
    uint16_t depth;
    uint16_t is_reminder; /* of a span that began earlier, which goes on if it is known */
    char name[PFL_SPAN_NAME_SIZE];
};

struct pfl_span_ring {
    /* These are atomic, and wrap around. */
    uint32_t head, limit;
    uint32_t reminders; /* when it changes, each thread repeats its open spans with its next mark */
    uint32_t dump_requests;
    uint32_t unused[12];
    struct pfl_span_mark marks[PFL_SPAN_MARKS];
};

static inline bool pfl_span_ring_is_before(uint32_t number, uint32_t other)
{
    return (int32_t)(number - other) < 0;
}

#endif
