/* From a target to the places where each event must be opened. */
#ifndef PFL_EVENT_TARGET_H
#define PFL_EVENT_TARGET_H

#include "event/system.h"

/* A thread or -1, and a CPU or -1. */
struct pfl_place {
    pid_t tid;
    int cpu;
};

/* Needs freeing after a failure too. */
struct pfl_places {
    enum perflet_target_kind kind;
    pid_t pid;
    int cgroup_fd;                     /* valid for a cgroup */
    PFL_VECTOR(struct pfl_place) list; /* by thread, then by CPU */
    size_t cpu_count;                  /* places for each thread */
};

/* With `needs_rings`, an inherited event gets a place on each CPU, since only then it can be
 * mapped. */
int pfl_places_find(struct pfl_places *places, const struct perflet_target *target,
                    bool needs_rings, struct perflet_error *error);
void pfl_places_free(struct pfl_places *places);

/* perf_event_open at a place. */
int pfl_places_open(const struct pfl_places *places, size_t index, const union perflet_attr *attr,
                    int group_fd);

static inline bool pfl_places_are_inherited(const struct pfl_places *places)
{
    return places->kind == PERFLET_TARGET_COMMAND || places->kind == PERFLET_TARGET_PROCESS;
}

static inline bool pfl_places_are_cpus(const struct pfl_places *places)
{
    return places->kind == PERFLET_TARGET_CPUS || places->kind == PERFLET_TARGET_CGROUP;
}

#endif
