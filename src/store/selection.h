/* Which samples of a store a query wants, and which of their labels. */
#ifndef PFL_STORE_SELECTION_H
#define PFL_STORE_SELECTION_H

#include "base/arena.h"
#include "base/vector.h"

#include <perflet/store.h>

struct pfl_label_condition {
    const char *key, *value;
    bool is_negated;
};

/* All zeros is an empty one. */
struct pfl_store_selection {
    uint32_t since, until; /* the second is after the range */
    PFL_VECTOR(struct pfl_label_condition) conditions;
    PFL_VECTOR(const char *) kept_keys; /* comm is one */
    bool skips_stacks;                  /* of CPU time, which are most of a store */
    struct pfl_arena arena;
};

/* When the batches of a selection were made. */
struct pfl_store_extent {
    uint32_t start, end; /* both 0 if there are none */
    uint32_t longest;    /* duration of one */
    uint64_t entries;    /* the sum of their numbers of stacks, or 0 if that is unknown */
};

/* Reads KEY=VALUE or KEY!=VALUE, without the spaces around both and with the key in lower case. */
int pfl_label_condition_read(struct pfl_label_condition *condition, const char *text,
                             struct pfl_arena *arena, struct perflet_error *error);

/* Needs freeing after a failure too. */
int pfl_store_selection_read(struct pfl_store_selection *selection,
                             const struct perflet_store_query *query, struct perflet_error *error);
void pfl_store_selection_free(struct pfl_store_selection *selection);

/* Whether it is one that the agent finds for each process. The totals of a batch lack those. */
bool pfl_is_process_label(const char *key);

/* For totals, conditions on the labels of processes do not count. */
bool pfl_store_selection_matches(const struct pfl_store_selection *selection, const char *set,
                                 bool is_total);

/* Its conditions and the extent's times, in words. NULL without memory. */
const char *pfl_store_selection_describe(const struct pfl_store_selection *selection,
                                         struct pfl_store_extent extent, struct pfl_arena *arena);

#endif
