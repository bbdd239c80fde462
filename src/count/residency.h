/*
 * How a thread's time divides among the core types of a hybrid CPU. Its hardware events run only on
 * their own type, and their times cannot tell that from multiplexing. So an event that needs no
 * counter follows the thread on each CPU.
 */
#ifndef PFL_COUNT_RESIDENCY_H
#define PFL_COUNT_RESIDENCY_H

#include "event/set.h"

struct pfl_cpu_clock {
    int fd, cpu;
    const struct pfl_pmu *core_type;
    uint64_t baseline, time; /* nanoseconds; the latter as of the last read, since the former */
};

/* Starts as all zeros. */
struct pfl_residency {
    PFL_VECTOR(struct pfl_cpu_clock) cpus;   /* the pattern for each thread */
    PFL_VECTOR(struct pfl_cpu_clock) clocks; /* by thread, then by CPU; empty if unknown */
    bool has_failed;
};

/* Follows pfl_set_request.places_changed. It opens nothing where no event is of one core type. */
void pfl_residency_open(struct pfl_residency *residency, const struct perflet_events *set,
                        size_t first_place);
void pfl_residency_free(struct pfl_residency *residency);

void pfl_residency_switch(const struct pfl_residency *residency, bool on);
void pfl_residency_read(struct pfl_residency *residency);

/* Makes later reads count from the last one. */
void pfl_residency_lap(struct pfl_residency *residency);

/* The part of a thread's `time` that it spent on a core type, or UINT64_MAX if that is unknown. */
uint64_t pfl_residency_share(const struct pfl_residency *residency, size_t place,
                             const struct pfl_pmu *core_type, uint64_t time);

#endif
