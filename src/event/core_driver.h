/* What the drivers of some cores need of every hardware event. Nothing is lost by it. */
#ifndef PFL_EVENT_CORE_DRIVER_H
#define PFL_EVENT_CORE_DRIVER_H

#include "event/spec.h"

/* Tries to count cycles, or with a period to sample them. Returns 0 or a negative errno. */
int pfl_core_driver_probe(uint64_t period);

/* Asks the driver what it takes, and changes the events to that. */
int pfl_core_driver_fit(struct pfl_specs *specs, struct perflet_error *error);

#endif
