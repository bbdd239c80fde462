/* The name "topdown": the events from which the first level of Intel's top-down method follows. */
#ifndef PFL_EVENT_TOPDOWN_H
#define PFL_EVENT_TOPDOWN_H

#include "event/spec.h"

/* The PMUs must have been loaded. */
bool pfl_topdown_is_offered(struct pfl_specs *specs);

/* Appends them for each core type, and returns how many there are. Fails if there are none. */
int pfl_topdown_add(struct pfl_specs *specs, struct perflet_error *error);

/* Whether the event is a field of the register that holds fractions of the slots. */
bool pfl_topdown_is_fraction(const struct pfl_spec *spec);

/* Whether the event counts the slots of both threads of a core, as before Ice Lake. */
bool pfl_topdown_is_of_whole_core(const struct pfl_spec *spec);

#endif
