/* A list of events, open at every place that a target needs. Counters and samplers build on it. */
#ifndef PFL_EVENT_SET_H
#define PFL_EVENT_SET_H

#include "base/notices.h"
#include "event/spec.h"

/* The pid and cpu arguments of perf_event_open. */
struct pfl_place {
    pid_t pid;
    int cpu;
};

struct pfl_set {
    struct pfl_specs specs;
    PFL_VECTOR(struct pfl_place) places;
    struct pfl_notices notices;
    int *fds;                     /* for each event, one for each place */
    uint64_t *ids;                /* likewise */
    struct perflet_event *events; /* the specs, as callers see them */
};

/*
 * Parses the events and finds the places, after which the caller completes the attributes.
 * `set` starts as all zeros, and needs freeing after a failure too.
 */
int pfl_set_prepare(struct pfl_set *set, const char *events, const struct perflet_target *target,
                    bool needs_rings, struct perflet_error *error);
int pfl_set_open(struct pfl_set *set, struct perflet_error *error);
void pfl_set_free(struct pfl_set *set);

/* Applies PERF_EVENT_IOC_ENABLE or the like to every group. */
int pfl_set_control(const struct pfl_set *set, unsigned long request);

static inline int pfl_set_fd(const struct pfl_set *set, size_t event, size_t place)
{
    return set->fds[event * set->places.count + place];
}

#endif
