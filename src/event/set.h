/* A list of events, open at every place that a target needs. Counters and samplers build on it. */
#ifndef PFL_EVENT_SET_H
#define PFL_EVENT_SET_H

#include "base/notices.h"
#include "event/spec.h"
#include "event/target.h"

#include <perflet/control.h>

struct perflet_events {
    struct pfl_specs specs;
    struct pfl_places places;
    struct pfl_notices notices;
    PFL_VECTOR(int) fds;    /* for each place, one for each event; -1 where it is not open */
    PFL_VECTOR(int) guards; /* for each place, or none; see guard_task_counts() */
    bool wants_split;       /* a weak group did not fit */
    bool was_reset;         /* true if that of any event is */
    bool was_disabled;      /* through <perflet/control.h> */
    bool was_retuned;       /* likewise: an event got another period, or a BPF filter */
};

/* What the owner of a set wants of it. */
struct pfl_set_request {
    const char *names;
    const struct perflet_target *target;
    const struct perflet_event_options *options;
    bool needs_rings;
    bool skip_lacking; /* leave events closed that this machine does not have */
    /* Completes the attributes, once events and CPUs are known. It may add events. */
    int (*plan)(struct perflet_events *set, void *context, struct perflet_error *error);
    /* May be NULL. The places from `first` on are new and have their events, or are gone. */
    void (*places_changed)(const struct perflet_events *set, size_t first, void *context);
    void *context;
};

/*
 * The steps of pfl_set_open(). The first completes the attributes, with weak groups taken apart if
 * `split` is set. Then each root is opened; only the latest can be closed again.
 */
int pfl_set_prepare(struct perflet_events *set, const struct pfl_set_request *request, bool split,
                    struct perflet_error *error);
int pfl_set_open_root(struct perflet_events *set, struct pfl_root *root,
                      const struct pfl_set_request *request, struct perflet_error *error);
void pfl_set_close_root(struct perflet_events *set, struct pfl_root *root,
                        const struct pfl_set_request *request);
int pfl_set_publish(struct perflet_events *set, struct perflet_error *error);

void pfl_set_free(struct perflet_events *set);

static inline int pfl_set_fd(const struct perflet_events *set, size_t event, size_t place)
{
    return set->fds.items[place * set->specs.list.count + event];
}

/* The descriptor that leads the event's group at a place: its first member that is open there. */
int pfl_set_leader_fd(const struct perflet_events *set, size_t event, size_t place);

#endif
