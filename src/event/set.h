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
    int *fds;         /* for each event, one for each place; -1 where it is not open */
    bool wants_split; /* a weak group did not fit */
    bool was_reset;   /* true if that of any event is */
};

/* What the owner of a set wants of it. */
struct pfl_set_request {
    const char *names;
    const struct perflet_target *target;
    const struct perflet_event_options *options;
    bool needs_rings;
    bool skip_lacking; /* leave events closed that this machine does not have */
    /* Completes the attributes, once events and places are known. It may add events. */
    int (*plan)(struct perflet_events *set, void *context, struct perflet_error *error);
    void *context;
};

/* `set` starts as all zeros, and needs freeing after a failure too. */
int pfl_set_open(struct perflet_events *set, const struct pfl_set_request *request,
                 struct perflet_error *error);
void pfl_set_free(struct perflet_events *set);

#define PFL_SET_LEADERS (PERFLET_ALL_EVENTS - 1)

/* `which` is an index, PERFLET_ALL_EVENTS or PFL_SET_LEADERS. Returns 0 or a negative errno. */
int pfl_set_switch(const struct perflet_events *set, bool on, size_t which);

static inline int pfl_set_fd(const struct perflet_events *set, size_t event, size_t place)
{
    return set->fds[event * set->places.list.count + place];
}

/* The descriptor that leads the event's group at a place: its first member that is open there. */
int pfl_set_leader_fd(const struct perflet_events *set, size_t event, size_t place);

#endif
