#include "derived/waits.h"

const struct pfl_derived_event *const pfl_derived_events[PFL_DERIVED_COUNT] = {&pfl_off_cpu_event};

const struct pfl_derived_event *pfl_derived_event_find(const struct perflet_event *event)
{
    for (size_t i = 0; i < PFL_DERIVED_COUNT; i++)
        if (strcmp(event->name, pfl_derived_events[i]->name) == 0)
            return pfl_derived_events[i];
    return NULL;
}
