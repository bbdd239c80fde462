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
    pfl_spec_tie(spec, pmu);
    return pfl_terms_apply(specs, pmu, terms, spec, error);
}

/* Returns how many events were appended since `first`; a lone one is no part of anything. */
static int conclude(struct pfl_specs *specs, size_t first, int result)
{
    for (size_t i = first; i < specs->list.count; i++)
        specs->list.items[i].is_part = specs->list.count > first + 1;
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

/* `pmu` may be NULL. */
static int add_attr_on(struct pfl_specs *specs, const struct pfl_pmu *pmu, bool shows_pmu,
                       const char *name, const union perflet_attr *attr)
{
    uint32_t type = attr->known.type;
    uint64_t config = attr->known.config;
    struct pfl_spec *spec = shows_pmu
                                ? pfl_specs_add(specs, type, config, "%s/%s/", pmu->name, name)
                                : pfl_specs_add(specs, type, config, "%s", name);
    if (!spec)
        return -ENOMEM;
    spec->attr = *attr;
    spec->levels_given = attr->known.exclude_user || attr->known.exclude_kernel;
    if (pmu)
        pfl_spec_tie(spec, pmu);
    if (shows_pmu && type == PERF_TYPE_RAW)
        spec->attr.known.type = pmu->type;
    else if (shows_pmu)
        spec->attr.known.config |= (uint64_t)pmu->type << PFL_PMU_TYPE_SHIFT;
    return 0;
}

int pfl_pmu_add_attr(struct pfl_specs *specs, const char *name, const union perflet_attr *attr,
                     struct perflet_error *error)
{
    bool is_generic = pfl_attr_is_generic(&attr->known);
    uint32_t type = attr->known.type;
    bool is_hardware = is_generic || type == PERF_TYPE_RAW || type >= PERF_TYPE_MAX;
    if (is_hardware && pfl_pmu_load(specs) < 0)
        return pfl_fail_memory(error);
    type = is_generic ? (uint32_t)(attr->known.config >> PFL_PMU_TYPE_SHIFT) : type;
    const struct pfl_pmu *own = NULL;
    pfl_vector_each (pmu, &specs->pmus)
        own = is_hardware && pmu->type == type ? pmu : own;

    size_t first = specs->list.count;
    int result = 0;
    bool is_for_any_core = !own && (is_generic ? !type : type == PERF_TYPE_RAW);
    if (!is_for_any_core || specs->core_types < 2)
        result = add_attr_on(specs, own, false, name, attr);
    else
        pfl_vector_each (pmu, &specs->pmus)
            if (result == 0 && pmu->is_core)
                result = add_attr_on(specs, pmu, true, name, attr);
    return conclude(specs, first, result < 0 ? pfl_fail_memory(error) : 0);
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
