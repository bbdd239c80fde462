/* What the recorder needs of a sampler beyond its public calls. */
#ifndef PFL_RING_SAMPLER_H
#define PFL_RING_SAMPLER_H

#include <perflet/sampler.h>

/* While this is on, the bytes of the records that were taken stay in their rings. */
void pfl_sampler_hold(struct perflet_sampler *sampler, bool holds);

/*
 * A running process or thread that the events were opened on, or 0 past the last. It may have ended
 * since. A command, CPUs and a cgroup have none.
 */
pid_t pfl_sampler_process(const struct perflet_sampler *sampler, size_t index);

#endif
