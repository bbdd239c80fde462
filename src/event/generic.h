/* The events that have the same name on every machine. */
#ifndef PFL_EVENT_GENERIC_H
#define PFL_EVENT_GENERIC_H

#include "event/spec.h"

/* Fills in the type and config of a hardware or software event. False if there is none. */
bool pfl_generic_find(const char *name, struct pfl_spec *spec);

#endif
