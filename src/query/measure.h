/* What a report can weigh stacks by: an event, that event on all core types, or wall time. */
#ifndef PFL_QUERY_MEASURE_H
#define PFL_QUERY_MEASURE_H

#include "profile/profile.h"

struct pfl_weighing {
    bool is_shown;
    double time_per_cycle; /* nanoseconds; or 0 to weigh by the period as it is */
};

struct pfl_measure {
    const char *name;
    const struct perflet_event *event; /* the first of those shown */
    struct pfl_weighing *by_event;
    uint64_t samples;
    bool is_time;   /* weights are nanoseconds */
    bool is_bytes;  /* or bytes, of blocks of any size */
    bool has_waits; /* samples are waits of any length, so their count means little */
    bool is_rough;  /* its time on the CPU follows only from the frequency of samples */
    bool is_joint;  /* of several events */
};

typedef PFL_VECTOR(struct pfl_measure) pfl_measures;

/* Lists a profile's measures, each joint one before its parts. Returns 0 or -ENOMEM. */
int pfl_measures_list(const struct perflet_profile *profile, struct pfl_arena *arena,
                      pfl_measures *measures);

/* Finds the one that a user means by `name`, which may be NULL. */
int pfl_measures_find(const pfl_measures *measures, const char *name,
                      const struct pfl_measure **found, struct perflet_error *error);

/* The title of a column of weights, if they say more than the count of samples; else NULL. */
static inline const char *pfl_measure_title(const struct pfl_measure *measure)
{
    return measure->has_waits ? "Time" : measure->is_bytes ? "Bytes" : NULL;
}

static inline uint64_t pfl_measure_weigh(const struct pfl_measure *measure, size_t event,
                                         struct pfl_tally tally)
{
    double factor = measure->by_event[event].time_per_cycle;
    double time = factor * (double)tally.period + 0.5;
    return factor == 0 ? tally.period : time < 0x1p63 ? (uint64_t)time : INT64_MAX;
}

#endif
