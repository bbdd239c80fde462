/* The longest waits of a view, and the longest runs between them. It needs a profile with times. */
#ifndef PFL_QUERY_WAITS_LONGEST_H
#define PFL_QUERY_WAITS_LONGEST_H

#include "query/waits/places.h"

struct pfl_stretch {
    uint64_t end, length;
    size_t stack;   /* for a run, the one that has most of its samples */
    size_t partner; /* see pfl_wait_partner() */
};

typedef PFL_VECTOR(struct pfl_stretch) pfl_stretches;

/*
 * These fill an empty list with at most `most`, longest first, and return 0 or -ENOMEM. Idle waits
 * are left out. A run lasts from one block of its thread to the next, with any preemptions; there
 * are none if short waits were left out. Runs need the places of running stacks too.
 */
int pfl_longest_waits(const struct pfl_wait_places *places, size_t most, pfl_stretches *waits);
int pfl_longest_runs(const struct pfl_wait_places *places, size_t most, pfl_stretches *runs);

#endif
