/*
 * Turns waits into samples of the events off-cpu and waker.
 *
 * Every wait has its true length, but only some have a stack: those that were sampled or looked at.
 * They are a fair choice among the waits of their thread and length, so the others get their stacks
 * in turn. Short waits that got one in this way are summed, to keep the recording small.
 */
#ifndef PFL_DERIVED_WAIT_SAMPLES_H
#define PFL_DERIVED_WAIT_SAMPLES_H

#include "base/clock.h"
#include "derived/derived.h"
#include "derived/wait_examples.h"

/* No sum covers a time this long in which its thread did not block. */
#define PFL_SHORTEST_RUN (5 * PFL_MILLISECOND)

/* A thread's wait, and what must be remembered of its earlier ones. */
struct pfl_wait {
    uint32_t pid, tid, cpu;
    uint64_t life; /* another number for each thread, and after each exec */
    enum perflet_wait state;
    uint64_t began;
    uint64_t since;                     /* when the part began that has no sample yet */
    struct pfl_wait_stack *stack;       /* or NULL */
    struct pfl_wait_stack *waker;       /* or NULL */
    struct pfl_wait_stack *last_sample; /* of the running thread, or NULL */
    bool was_found_awake;               /* by a look: the rest of the wait was for a CPU */

    uint64_t blocked_until; /* the end of the last blocked wait */
    uint64_t alone_until;   /* and of the last that had a sample to itself */
    uint64_t turn;          /* waits of different turns are not summed */
};

/* Starts as all zeros but for the first line. Failures are those of `emit`, or -ENOMEM. */
struct pfl_wait_samples {
    struct pfl_derivation *off_cpu, *waker; /* the second may be NULL */
    struct pfl_wait_examples examples;
    PFL_VECTOR(struct pfl_wait_sum) sums;
    struct pfl_map sum_numbers; /* their index + 1 */
    uint64_t first_summed, last_forgetting;
    uint64_t waits, seen; /* how many have ended, and had their own stack */
};

void pfl_wait_samples_free(struct pfl_wait_samples *samples);

/* For a wait that has ended at `time`. */
int pfl_wait_samples_end(struct pfl_wait_samples *samples, struct pfl_wait *wait, uint64_t time);

/* For the part up to `time` of one that goes on. `lack` is the reason if it has no stack. */
int pfl_wait_samples_add_part(struct pfl_wait_samples *samples, struct pfl_wait *wait,
                              uint64_t time, enum perflet_truncation lack);

/* Passes on all sums. That must come before a thread's mappings go. */
int pfl_wait_samples_flush(struct pfl_wait_samples *samples);

/* Passes them on if they are due, so that no sample is later than the sinks allow. */
int pfl_wait_samples_end_round(struct pfl_wait_samples *samples, uint64_t time);

#endif
