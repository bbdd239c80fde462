/* The PMUs in sysfs: their terms, their named events, and the core types of a hybrid CPU. */
#ifndef PFL_EVENT_PMU_H
#define PFL_EVENT_PMU_H

#include "event/generic.h"
#include "event/spec.h"

/* These append events and return how many, which is 0 if nothing has the name. */

/* A generic event; one for each core type on a hybrid CPU. */
int pfl_pmu_add_generic(struct pfl_specs *specs, char *name, struct perflet_error *error);

/* "pmu/terms/"; one for each numbered instance of the PMU, such as uncore_imc_0. */
int pfl_pmu_add_named(struct pfl_specs *specs, const char *pmu, const char *terms,
                      struct perflet_error *error);

/* An event that PMUs list under this name. */
int pfl_pmu_add_alias(struct pfl_specs *specs, const char *name, struct perflet_error *error);

/* Applies "term,term=value". Without a PMU only the terms that every event has are known. */
int pfl_pmu_apply_terms(struct pfl_specs *specs, const struct pfl_pmu *pmu, const char *terms,
                        struct pfl_spec *spec, struct perflet_error *error);

/* Stores the PMU of exactly that name, or NULL. Returns 0 or -ENOMEM. */
int pfl_pmu_find(struct pfl_specs *specs, const char *name, const struct pfl_pmu **pmu);

/* Visits "pmu/name/" for each named event. Returns 0 or -ENOMEM. */
int pfl_pmu_visit(struct pfl_specs *specs, pfl_name_visitor *visit, void *context);

/* Reads the file PMU/FOLDER/NAME+SUFFIX, whatever its letter case. False if there is none. */
bool pfl_pmu_read(struct pfl_specs *specs, const struct pfl_pmu *pmu, const char *folder,
                  const char *name, const char *suffix, char (*line)[512]);

#endif
