/* The terms between the slashes of an event. */
#ifndef PFL_EVENT_TERMS_H
#define PFL_EVENT_TERMS_H

#include "event/spec.h"

/* Applies "term,term=value". Without a PMU only the terms that every event has are known. */
int pfl_terms_apply(struct pfl_specs *specs, const struct pfl_pmu *pmu, const char *terms,
                    struct pfl_spec *spec, struct perflet_error *error);

#endif
