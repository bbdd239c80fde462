/* The waits of a view, ranked by the program's own function that blocked, or that woke them. */
#ifndef PFL_QUERY_WAITS_RANKING_H
#define PFL_QUERY_WAITS_RANKING_H

#include "query/waits/places.h"

/* A function and a kind of wait; or, indented below that, a part that one way of calling it has. */
struct pfl_wait_row {
    uint64_t time, count, longest;
    struct pfl_wait_place place; /* its labels are those that all but a little of the row share */
    size_t first;                /* of the labels that the row above does not have */
    size_t indent;
};

/* Starts as all zeros. */
struct pfl_wait_ranking {
    PFL_VECTOR(struct pfl_wait_row) rows; /* the idle ones last, and else the largest first */
    uint64_t busy_time, idle_time;
};

/* Returns 0 or -ENOMEM. The caller frees the rows either way. */
int pfl_waits_rank(struct pfl_view *view, struct pfl_wait_ranking *ranking);

#endif
