/* Compares the CPU time that a target used with the time that its samples stand for. */
#ifndef PFL_RING_COVERAGE_H
#define PFL_RING_COVERAGE_H

#include "event/set.h"

#include <perflet/sampler.h>

/* A process that has mapped nothing since its exec. */
struct pfl_fresh_exec {
    uint32_t pid;
    char name[16];
};

/* Times are in nanoseconds. */
struct pfl_coverage {
    size_t event;     /* the first that samples a clock or cycles, or SIZE_MAX */
    uint64_t period;  /* the CPU time between its samples, or 0 if that is unknown */
    uint64_t sampled; /* the sum of its samples' periods, in its own unit */
    uint64_t sampled_idle;
    uint64_t lost_records;
    uint64_t in_lost_records, in_last_periods; /* estimates of unsampled time */

    uint64_t account, account_at_start; /* see pfl_places_account() */
    bool was_started, is_stopped;
    const struct perflet_command *command; /* unless it ran while the events were off */

    struct pfl_fresh_exec execs[16]; /* the latest */
    size_t exec_count;
    uint64_t unfollowed; /* programs that the kernel took the events from */
};

/* What the kernel's counts and accounts say. */
struct pfl_usage {
    uint64_t followed; /* CPU time under the events */
    uint64_t used;     /* all CPU time, where that is known; else 0 */
    uint64_t count;    /* of the sampled event */
    uint64_t lost;     /* records, of all events */
    bool is_clock, sees_kernel;
    bool is_multiplexed; /* a hardware event was without a counter for a good part of its time */
};

void pfl_coverage_init(struct pfl_coverage *coverage, const struct perflet_events *set);
void pfl_coverage_start(struct pfl_coverage *coverage, const struct perflet_events *set);
void pfl_coverage_stop(struct pfl_coverage *coverage, const struct perflet_events *set);

/*
 * Takes note of a record, and adds a notice to the set for a program that cannot be followed.
 * `speedup` is how many times faster the kernel samples now than samples are delivered.
 */
void pfl_coverage_note(struct pfl_coverage *coverage, struct perflet_events *set,
                       const struct perflet_record *record, uint32_t speedup);

struct pfl_usage pfl_coverage_measure(const struct pfl_coverage *coverage,
                                      const struct perflet_events *set);

/* Fills in the times and the cause. The totals' other fields must be up to date. */
void pfl_coverage_judge(const struct pfl_coverage *coverage, const struct pfl_usage *usage,
                        struct perflet_sampler_totals *totals);

#endif
