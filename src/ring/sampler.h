/* What the recorder needs of a sampler beyond its public calls. */
#ifndef PFL_RING_SAMPLER_H
#define PFL_RING_SAMPLER_H

#include <perflet/sampler.h>

/* A record with only a time and no bytes: from then on, a full ring refused records. */
#define PFL_RECORD_GAP UINT32_MAX

/*
 * Makes the sampler deliver a PFL_RECORD_GAP right after the last record before a gap, at the
 * latest in the round after the loss. Of several gaps in one ring and round, only the first gets
 * one; the kernel's LOST records still tell of all. Not for a flight recorder. Returns 0 or
 * -ENOMEM.
 */
int pfl_sampler_report_gaps(struct perflet_sampler *sampler);

/*
 * Stops the samples of one event, or lets them go on. It is quick, but may miss a thread that is
 * being born, until the next call.
 */
int pfl_sampler_rest_event(struct perflet_sampler *sampler, size_t event, bool rests);

/* While this is on, the bytes of the records that were taken stay in their rings. */
void pfl_sampler_hold(struct perflet_sampler *sampler, bool holds);

/*
 * A running process or thread that the events were opened on, or 0 past the last. It may have ended
 * since. A command, CPUs and a cgroup have none.
 */
pid_t pfl_sampler_process(const struct perflet_sampler *sampler, size_t index);

#endif
