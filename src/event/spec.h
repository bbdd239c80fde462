/* A list of events with their attributes, as the parser builds it. */
#ifndef PFL_EVENT_SPEC_H
#define PFL_EVENT_SPEC_H

#include "base/abi.h"
#include "base/arena.h"
#include "base/vector.h"
#include "event/attr.h"

#include <perflet/event.h>

/* A directory of sysfs. */
struct pfl_pmu {
    const char *name, *path;
    uint32_t type;
    const char *cpus; /* the only CPUs that have it, or NULL */
    bool is_core;     /* it serves the generic hardware events */
};

/* The PMU's own event that the kernel is asked for, where it refuses the generic one. */
struct pfl_stand_in {
    enum {
        PFL_STAND_IN_NEEDLESS,
        PFL_STAND_IN_FOUND,
        PFL_STAND_IN_MISSING
    } state;
    uint64_t config;
};

struct pfl_spec {
    struct perflet_event event; /* its attr and ids are set once the list stops growing */
    union perflet_attr attr;
    const struct pfl_pmu *pmu; /* that it was named on or belongs to, or NULL */
    const char *alias;         /* its name in that PMU's folder, or NULL */
    struct pfl_stand_in stand_in;
    size_t origin;     /* equal for events that came from one name */
    bool is_part;      /* one name became an event for each of several PMUs */
    bool levels_given; /* u, k or h was asked for, so none may be given up */
    bool most_precise; /* its precision may step down */
    bool is_weak;      /* its group may be split if it is too big */
    enum {
        PFL_NO_PROBE,
        PFL_UPROBE,
        PFL_KPROBE
    } probe;
    bool needs_cpus; /* it was left closed, because its PMU cannot follow a thread */
    bool has_modifiers, has_own_name;
    bool was_reset; /* by perflet_events_reset(), since its counters last looked */
};

/* Starts as all zeros but for `options`, and needs freeing after a failure too. */
struct pfl_specs {
    struct perflet_event_options options;
    PFL_VECTOR(struct pfl_spec) list;
    PFL_VECTOR(struct pfl_pmu) pmus; /* read when first needed */
    bool pmus_read;
    int shortage; /* ENOMEM or EMFILE, once a file of sysfs seemed to be missing for that reason */
    size_t core_types;
    size_t origins;
    struct pfl_arena arena;
};

void pfl_specs_free(struct pfl_specs *specs);

/* Whether it is the generic event or the alias of that name, which is in lower case. */
bool pfl_spec_is(const struct pfl_spec *spec, const char *name);

/* The attributes that the kernel gets. */
union perflet_attr pfl_spec_for_kernel(const struct pfl_spec *spec);

/* Whether it needs one of a core's counters, or is in a group of one core type. */
static inline bool pfl_spec_is_on_core(const struct pfl_spec *spec)
{
    return spec->pmu
               ? spec->pmu->is_core
               : pfl_attr_is_generic(&spec->attr.known) || spec->attr.known.type == PERF_TYPE_RAW;
}

/* The only core type of a hybrid CPU that it counts on, or NULL. */
static inline const struct pfl_pmu *pfl_spec_core_type(const struct pfl_spec *spec)
{
    return spec->pmu && spec->pmu->is_core && spec->pmu->cpus ? spec->pmu : NULL;
}

/* Whether its PMU is shared by a socket or the like, and is opened on one CPU of each. */
static inline bool pfl_spec_is_uncore(const struct pfl_spec *spec)
{
    return spec->pmu && !spec->pmu->is_core && spec->pmu->cpus;
}

static inline void pfl_spec_tie(struct pfl_spec *spec, const struct pfl_pmu *pmu)
{
    spec->pmu = pmu;
    spec->event.cpus = pmu->cpus;
}

/*
 * For those that look names up: appends an event with a formatted name, and returns it, valid until
 * the next one. NULL without memory.
 */
struct pfl_spec *pfl_specs_add(struct pfl_specs *specs, uint32_t type, uint64_t config,
                               const char *format, ...) PFL_PRINTF(4);

#endif
