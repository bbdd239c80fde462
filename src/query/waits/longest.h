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
 * Starts as all zeros. Each list has the longest first. A run lasts from one block of its thread to
 * the next, with any preemptions; there are none if short waits were left out.
 */
struct pfl_longest {
    struct pfl_wait_places places;
    pfl_stretches waits, runs;
};

/* Finds as many as the view's options ask for. Returns 0 or -ENOMEM; needs freeing either way. */
int pfl_longest_find(struct pfl_longest *longest, struct pfl_view *view);
void pfl_longest_free(struct pfl_longest *longest);

/* Fills an empty list with at most `most` waits of a measure that are not idle. */
int pfl_longest_waits(const struct pfl_wait_places *places, const struct pfl_measure *measure,
                      size_t most, pfl_stretches *waits);

#endif
