#include "event/pmu_event.h"

#include "base/error.h"
#include "event/pmu.h"
#include "event/terms.h"

#include <fnmatch.h>
#include <strings.h>

static int add_on(struct pfl_specs *specs, const struct pfl_pmu *pmu, const char *terms,
                  struct perflet_error *error)
{
    struct pfl_spec *spec = pfl_specs_add(specs, pmu->type, 0, "%s/%s/", pmu->name, terms);
    if (!spec)
        return pfl_fail_memory(error);
    spec->event.cpus = pmu->cpus;
    spec->part_of = pmu;
    spec->is_on_core = pmu->is_core;
    return pfl_terms_apply(specs, pmu, terms, spec, error);
}

/* Returns how many events were appended since `first`; a lone one is no part of anything. */
static int conclude(struct pfl_specs *specs, size_t first, int result)
{
    if (specs->list.count == first + 1)
        specs->list.items[first].part_of = NULL;
    return result < 0 ? result : (int)(specs->list.count - first);
}

int pfl_pmu_add_generic(struct pfl_specs *specs, char *name, struct perflet_error *error)
{
    uint32_t type;
    uint64_t config;
    if (!pfl_generic_find(name, &type, &config))
        return 0;
    pfl_generic_capitalise(name);
    if (type != PERF_TYPE_SOFTWARE && pfl_pmu_load(specs) < 0)
        return pfl_fail_memory(error);

    if (type == PERF_TYPE_SOFTWARE || specs->core_types < 2)
        return pfl_specs_add(specs, type, config, "%s", name) ? 1 : pfl_fail_memory(error);

    size_t first = specs->list.count;
    int result = 0;
    pfl_vector_each (pmu, &specs->pmus)
        if (result == 0 && pmu->is_core)
            result = add_on(specs, pmu, name, error);
    return conclude(specs, first, result);
}

static bool is_instance(const char *pmu, const char *name)
{
    if (strncasecmp(pmu, "uncore_", 7) == 0 && strncasecmp(name, "uncore_", 7) != 0)
        pmu += 7;
    size_t length = strlen(name);
    return strncasecmp(pmu, name, length) == 0 &&
           (!pmu[length] || fnmatch("_[0-9]*", pmu + length, 0) == 0);
}

int pfl_pmu_add_named(struct pfl_specs *specs, const char *name, const char *terms,
                      struct perflet_error *error)
{
    const struct pfl_pmu *exact;
    if (pfl_pmu_find(specs, name, &exact) < 0)
        return pfl_fail_memory(error);

    /* A hybrid CPU has no PMU named "cpu", so that stands for all its core types. */
    bool means_cores = strcmp(name, "cpu") == 0;
    size_t first = specs->list.count;
    int result = 0;
    pfl_vector_each (pmu, &specs->pmus)
        if (result == 0 &&
            (exact ? pmu == exact : is_instance(pmu->name, name) || (means_cores && pmu->is_core)))
            result = add_on(specs, pmu, terms, error);
    return conclude(specs, first, result);
}

int pfl_pmu_add_alias(struct pfl_specs *specs, const char *name, struct perflet_error *error)
{
    size_t first = specs->list.count;
    char line[512];
    int result = pfl_pmu_load(specs) < 0 ? pfl_fail_memory(error) : 0;
    pfl_vector_each (pmu, &specs->pmus)
        if (result == 0 && pfl_pmu_read(specs, pmu, "events", name, "", &line))
            result = add_on(specs, pmu, name, error);
    return conclude(specs, first, result);
}
