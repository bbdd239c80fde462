/* The PMUs in sysfs: their terms, their named events, and the core types of a hybrid CPU. */
#ifndef PFL_EVENT_PMU_H
#define PFL_EVENT_PMU_H

#include "event/generic.h"
#include "event/spec.h"

/* Fills in `specs->pmus` on the first call. Returns 0 or -ENOMEM. */
int pfl_pmu_load(struct pfl_specs *specs);

/* Stores the PMU of exactly that name, or NULL. Returns 0 or -ENOMEM. */
int pfl_pmu_find(struct pfl_specs *specs, const char *name, const struct pfl_pmu **pmu);

/* Visits "pmu/name/" for each named event. Returns 0 or -ENOMEM. */
int pfl_pmu_visit(struct pfl_specs *specs, pfl_name_visitor *visit, void *context);

/* Reads the file PMU/FOLDER/NAME+SUFFIX, whatever its letter case. False if there is none. */
bool pfl_pmu_read(struct pfl_specs *specs, const struct pfl_pmu *pmu, const char *folder,
                  const char *name, const char *suffix, char (*line)[512]);

#endif
