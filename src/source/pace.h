/*
 * When to look at the rings next.
 *
 * Having the kernel wake us for each sample would slow the sampled program down, so we go by the
 * clock. Mostly that is at leisure. While stacks reach past their window it is just after each
 * sample is due, because the rest has to be read before the thread moves on.
 */
#ifndef PFL_SOURCE_PACE_H
#define PFL_SOURCE_PACE_H

#include "pipeline/pipeline.h"

/* It is a sink, to see the stacks. Times are CLOCK_MONOTONIC nanoseconds. */
struct pfl_pace {
    struct pfl_sink sink;
    const struct pfl_pipeline *pipeline;
    uint64_t interval; /* between the samples of a busy thread */
    uint64_t hurry_until, start_until;
    uint64_t samples;
    uint64_t last_unrest;
    uint64_t last_deep; /* the time of the last sample that gave reason to hurry */
};

void pfl_pace_init(struct pfl_pace *pace, const struct pfl_pipeline *pipeline);
uint64_t pfl_pace_delay(const struct pfl_pace *pace);

#endif
