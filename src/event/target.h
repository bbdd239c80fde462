/* From a target to the places where each event must be opened. */
#ifndef PFL_EVENT_TARGET_H
#define PFL_EVENT_TARGET_H

#include "event/system.h"

/* A thread or -1, and a CPU or -1. */
struct pfl_place {
    pid_t tid;
    int cpu;
};

/* A process or thread that events are opened on, rather than inherited by. -1 stands for CPUs. */
struct pfl_root {
    pid_t pid;
    bool is_descendant; /* it was found, not asked for, so it may be left out */
    size_t first_place, end_place;
};

/* Needs freeing after a failure too. */
struct pfl_places {
    enum perflet_target_kind kind;
    uint64_t flags;
    const struct perflet_command *command; /* or NULL */
    PFL_VECTOR(struct pfl_root) roots;
    pfl_cpus cpus; /* empty if each thread has one place, for all CPUs */
    bool has_all_cpus;
    int cgroup_fd;                     /* valid for a cgroup */
    PFL_VECTOR(struct pfl_place) list; /* by thread, then by CPU */
    size_t cpu_count;                  /* places for each thread */
};

/*
 * Finds the roots and the CPUs. With `needs_rings`, a target that can have several threads gets a
 * place on each CPU, since only then can they share rings.
 */
int pfl_places_init(struct pfl_places *places, const struct perflet_target *target,
                    bool needs_rings, struct perflet_error *error);
void pfl_places_free(struct pfl_places *places);

/* Appends the places of a root: none if it is a thread that has places already. */
int pfl_places_add(struct pfl_places *places, struct pfl_root *root, struct perflet_error *error);

/* Whether a root has this id, or an open root has a thread with it. */
bool pfl_places_have(const struct pfl_places *places, pid_t pid);

/*
 * Nanoseconds so far, by the kernel's own accounts: the idle time of CPUs, or the CPU time of a
 * cgroup on all CPUs. 0 for other targets, and where it is unknown.
 */
uint64_t pfl_places_account(const struct pfl_places *places);

/* perf_event_open at a place. */
int pfl_places_open(const struct pfl_places *places, size_t index, const union perflet_attr *attr,
                    int group_fd);

static inline bool pfl_places_are_inherited(const struct pfl_places *places)
{
    return (places->kind == PERFLET_TARGET_COMMAND || places->kind == PERFLET_TARGET_PROCESS) &&
           !(places->flags & PERFLET_TARGET_NO_INHERIT);
}

static inline bool pfl_places_are_cpus(const struct pfl_places *places)
{
    return places->kind == PERFLET_TARGET_CPUS || places->kind == PERFLET_TARGET_CGROUP;
}

#endif
