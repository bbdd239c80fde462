/* What a row of a table adds up, and which rows are shown in which order. */
#ifndef PFL_QUERY_SUMS_H
#define PFL_QUERY_SUMS_H

#include "query/view.h"

struct pfl_sums {
    uint64_t self, total;
    uint64_t samples;  /* that make up `self` */
    size_t last_stack; /* that added to `total`, plus one */
};

/* How many rows a table lacks. */
struct pfl_left_out {
    size_t too_small, beyond_last_row;
};

/* A path counts once in the total, however often it comes here, as in a recursion. */
static inline void pfl_sums_add(struct pfl_sums *sums, const struct pfl_path *path, bool is_leaf)
{
    sums->total += sums->last_stack == path->stack + 1 ? 0 : path->weight;
    sums->last_stack = path->stack + 1;
    sums->self += is_leaf ? path->weight : 0;
    sums->samples += is_leaf ? path->samples : 0;
}

/*
 * `rows` are structs that begin with their sums. This keeps those that the view's options ask for,
 * and sorts them. `break_tie` compares two rows whose sums are equal.
 */
struct pfl_left_out pfl_sums_choose(const struct pfl_view *view, void *rows, size_t *count,
                                    size_t row_size, int (*break_tie)(const void *, const void *));

#endif
