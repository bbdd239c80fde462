/* Finds the PMUs that serve a name, and appends an event for each. */
#ifndef PFL_EVENT_PMU_EVENT_H
#define PFL_EVENT_PMU_EVENT_H

#include "event/spec.h"

/* These append events and return how many, which is 0 if nothing has the name. */

/* A generic event; one for each core type on a hybrid CPU. */
int pfl_pmu_add_generic(struct pfl_specs *specs, char *name, struct perflet_error *error);

/* "pmu/terms/"; one for each numbered instance of the PMU, such as uncore_imc_0. */
int pfl_pmu_add_named(struct pfl_specs *specs, const char *pmu, const char *terms,
                      struct perflet_error *error);

/* Attributes that the caller made. Those of no particular core type become an event for each. */
int pfl_pmu_add_attr(struct pfl_specs *specs, const char *name, const union perflet_attr *attr,
                     struct perflet_error *error);

/* An event that PMUs list under this name. */
int pfl_pmu_add_alias(struct pfl_specs *specs, const char *name, struct perflet_error *error);

#endif
