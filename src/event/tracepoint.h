/* The kernel's tracepoints, as tracefs lists them. */
#ifndef PFL_EVENT_TRACEPOINT_H
#define PFL_EVENT_TRACEPOINT_H

#include "event/generic.h"
#include "event/spec.h"

/* Appends those that match two shell patterns, and returns how many. */
int pfl_tracepoint_add(struct pfl_specs *specs, const char *system, const char *name,
                       struct perflet_error *error);

/* Visits "system:name" for each. Returns 0, also without tracefs, or -ENOMEM. */
int pfl_tracepoint_visit(struct pfl_specs *specs, pfl_name_visitor *visit, void *context);

#endif
