/* Opens a sampler's events and gives them rings: one for each CPU, which all its events share. */
#ifndef PFL_RING_LAYOUT_H
#define PFL_RING_LAYOUT_H

#include "ring/merge.h"
#include "ring/plan.h"

/* With NULL for `names` it opens the default event. All three need freeing after a failure too. */
int pfl_layout_open(struct perflet_events *set, struct pfl_merge *merge, const char *names,
                    struct pfl_plan *plan, struct perflet_error *error);

#endif
