/* The branch records of a recording, added up. */
#ifndef PFL_QUERY_BRANCHES_H
#define PFL_QUERY_BRANCHES_H

#include "query/sample_walk.h"

struct pfl_branch_sum {
    const struct perflet_place *from, *to;
    uint64_t count;
    uint64_t judged, mispredicted; /* the former: those of which the processor tells either */
    uint64_t timed, cycles;        /* since the branch before */
};

/* Starts as all zeros. */
struct pfl_branch_sums {
    uint64_t samples;
    struct pfl_branch_sum all;
    PFL_VECTOR(struct pfl_branch_sum) list; /* one for each pair of places */
    struct pfl_map by_places;
};

/* Whether an event records the branches that were taken, rather than none or a call stack. */
bool pfl_event_has_branches(const struct perflet_event *event);

/* Takes the walk to its end. The places last as long as that. */
int pfl_branch_sums_read(struct pfl_branch_sums *sums, struct pfl_sample_walk *walk);
void pfl_branch_sums_free(struct pfl_branch_sums *sums);

#endif
