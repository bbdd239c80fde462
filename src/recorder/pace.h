/*
 * When to look at the rings next.
 *
 * Having the kernel wake us for each sample would slow the sampled program down, so we go by the
 * clock. Mostly that is at leisure. While stacks reach past their window it is just after each
 * sample is due, because the rest has to be read before the thread moves on.
 */
#ifndef PFL_RECORDER_PACE_H
#define PFL_RECORDER_PACE_H

#include "unwind/chain.h"

/* Times are CLOCK_MONOTONIC nanoseconds. */
struct pfl_pace {
    uint64_t interval; /* between the samples of a busy thread */
    uint64_t leisure;
    uint64_t hurry_until, start_until;
    uint64_t samples;
    uint64_t last_unrest;
    uint64_t last_deep; /* the time of the last sample that gave reason to hurry */
};

/* `reads_blocked` if the stacks of waits must be read while they last. */
void pfl_pace_init(struct pfl_pace *pace, const struct perf_event_attr *attr, bool reads_blocked);

void pfl_pace_note(struct pfl_pace *pace, const struct perf_event_attr *attr,
                   const struct perflet_record *sample, const struct pfl_chain *chain);

static inline void pfl_pace_note_mapping(struct pfl_pace *pace, uint64_t time)
{
    pace->last_unrest = time;
}

uint64_t pfl_pace_delay(const struct pfl_pace *pace);

#endif
