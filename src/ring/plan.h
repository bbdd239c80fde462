/* From a sampler's options to its attributes and its sizes. */
#ifndef PFL_RING_PLAN_H
#define PFL_RING_PLAN_H

#include "event/set.h"

#include <perflet/sampler.h>

struct pfl_sizes {
    uint64_t ring;
    uint32_t stack;
};

/* Checks the options, and fills in their defaults. */
int pfl_plan_check(struct perflet_sampler_options *options, struct perflet_error *error);

/* The ring to try first, when there will be `ring_count` of them. */
uint64_t pfl_plan_ring_size(const struct perflet_sampler_options *options, size_t ring_count);

/* The stack window that goes with a ring. */
uint32_t pfl_plan_stack_size(const struct perflet_sampler_options *options, uint64_t ring_size);

void pfl_plan_attributes(struct pfl_set *set, const struct perflet_sampler_options *options,
                         struct pfl_sizes sizes);

#endif
