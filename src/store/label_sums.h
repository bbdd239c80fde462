/* The labels that occur in a selection, each with its CPU time. */
#ifndef PFL_STORE_LABEL_SUMS_H
#define PFL_STORE_LABEL_SUMS_H

#include "base/pool.h"

#include <perflet/store.h>

/* Starts as all zeros. */
struct pfl_label_sums {
    struct pfl_pool labels;
    PFL_VECTOR(struct perflet_store_label) list; /* one for each of those */
};

/* Adds to each label of a set. Returns 0 or -ENOMEM. */
int pfl_label_sums_add(struct pfl_label_sums *sums, const char *set, uint64_t cpu_time);

/* By key, and then the costliest first. Nothing can be added after this. */
void pfl_label_sums_sort(struct pfl_label_sums *sums);
void pfl_label_sums_free(struct pfl_label_sums *sums);

#endif
