#include "derived/heap/alloc.h"
#include "derived/heap/free.h"
#include "derived/waits.h"
#include "derived/wakers.h"

const struct pfl_derived_event *const pfl_derived_events[PFL_DERIVED_COUNT] = {
    &pfl_off_cpu_event,
    &pfl_waker_event,
    &pfl_alloc_event,
    &pfl_free_event,
};

/* A user may well call a probe "alloc". */
static bool describes(const struct pfl_derived_event *derived, const struct perflet_event *event)
{
    return strcmp(event->name, derived->name) == 0 &&
           (derived->is_duration || event->attr->type == derived->trigger_type);
}

const struct pfl_derived_event *pfl_derived_event_find(const struct perflet_event *event)
{
    for (size_t i = 0; i < PFL_DERIVED_COUNT; i++)
        if (describes(pfl_derived_events[i], event))
            return pfl_derived_events[i];
    return describes(&pfl_live_event, event) ? &pfl_live_event : NULL;
}
