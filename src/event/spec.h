/* A list of events with their attributes, as the parser builds it. */
#ifndef PFL_EVENT_SPEC_H
#define PFL_EVENT_SPEC_H

#include "base/abi.h"
#include "base/arena.h"
#include "base/vector.h"

#include <perflet/event.h>

/* A directory of sysfs. */
struct pfl_pmu {
    const char *name, *path;
    uint32_t type;
    const char *cpus; /* the only CPUs that have it, or NULL */
    bool is_core;     /* it serves the generic hardware events */
};

struct pfl_spec {
    struct perflet_event event; /* its attr and ids are set once the list stops growing */
    union perflet_attr attr;
    const struct pfl_pmu *part_of; /* set if one name became an event for each of several PMUs */
    size_t origin;                 /* equal for events that came from one name */
    bool levels_given;             /* u, k or h was asked for, so none may be given up */
    bool most_precise;             /* its precision may step down */
    bool is_weak;                  /* its group may be split if it is too big */
    enum {
        PFL_NO_PROBE,
        PFL_UPROBE,
        PFL_KPROBE
    } probe;
    bool is_on_core; /* of a core PMU that was named */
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

/*
 * For those that look names up: appends an event with a formatted name, and returns it, valid until
 * the next one. NULL without memory.
 */
struct pfl_spec *pfl_specs_add(struct pfl_specs *specs, uint32_t type, uint64_t config,
                               const char *format, ...) PFL_PRINTF(4);

#endif
