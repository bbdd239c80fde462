/* What read() tells about one descriptor of a sampler. */
#ifndef PFL_RING_STATUS_H
#define PFL_RING_STATUS_H

#include "event/set.h"

/* A field is 0 if the event's read_format lacks it, or if the event is not open at the place. */
struct pfl_event_status {
    uint64_t count, time_enabled, time_running, lost;
};

struct pfl_event_status pfl_event_status_of(int fd, uint64_t format);

static inline struct pfl_event_status pfl_event_status(const struct perflet_events *set,
                                                       size_t event, size_t place)
{
    return pfl_event_status_of(pfl_set_fd(set, event, place),
                               set->specs.list.items[event].attr.known.read_format);
}

#endif
