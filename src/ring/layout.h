/* Opens a sampler's events and gives them rings: one for each CPU, which all its events share. */
#ifndef PFL_RING_LAYOUT_H
#define PFL_RING_LAYOUT_H

#include "ring/fast_clock.h"

/* Starts as all zeros but for the plan, and needs freeing after a failure too. */
struct pfl_ring_layout {
    struct pfl_plan plan;
    struct perflet_events set;
    struct pfl_fast_clock fast_clock;
    struct pfl_merge merge;
};

/* With NULL for `names` it opens the default event. */
int pfl_layout_open(struct pfl_ring_layout *layout, const char *names, struct perflet_error *error);
void pfl_layout_free(struct pfl_ring_layout *layout);

#endif
