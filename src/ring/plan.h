/* From a sampler's options to its attributes and its sizes. */
#ifndef PFL_RING_PLAN_H
#define PFL_RING_PLAN_H

#include "event/set.h"

#include <perflet/sampler.h>

struct pfl_plan {
    struct perflet_sampler_options options;
    uint64_t ring_size; /* 0 at first, which stands for the size that the options call for */
    uint64_t free_memory;
    uint32_t stack_size;
};

/* Takes the options, checks them, and fills in their defaults. */
int pfl_plan_init(struct pfl_plan *plan, const struct perflet_sampler_options *options,
                  struct perflet_error *error);

/* Completes the attributes of a set that is about to be opened, and settles the sizes. */
int pfl_plan_apply(struct perflet_events *set, struct pfl_plan *plan, struct perflet_error *error);

/* For root the kernel grants any ring, and kills processes to find the memory. */
bool pfl_plan_fits_memory(const struct pfl_plan *plan, uint64_t ring_size, size_t cpus);

#endif
