#include "event/topdown.h"

#include "base/error.h"
#include "base/text.h"
#include "event/pmu.h"
#include "event/pmu_event.h"

/* A core has the first set whose second event it has. It may lack others. */
static const struct event_set {
    const char *aliases[5];
    bool is_group;
} sets[] = {
    {{"slots", "topdown-retiring", "topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound"},
     .is_group = true},
    /* Before Ice Lake. As a group, these would need the counter that the NMI watchdog holds. */
    {{"topdown-total-slots", "topdown-slots-issued", "topdown-slots-retired",
      "topdown-fetch-bubbles", "topdown-recovery-bubbles"},
     .is_group = false},
};

static bool has(struct pfl_specs *specs, const struct pfl_pmu *pmu, const char *alias)
{
    char terms[512];
    return pfl_pmu_read(specs, pmu, "events", alias, "", &terms);
}

/* NULL if the PMU has none. */
static const struct event_set *find_set(struct pfl_specs *specs, const struct pfl_pmu *pmu)
{
    for (size_t i = 0; pmu->is_core && i < PFL_COUNT(sets); i++)
        if (has(specs, pmu, sets[i].aliases[1]))
            return &sets[i];
    return NULL;
}

bool pfl_topdown_is_offered(struct pfl_specs *specs)
{
    pfl_vector_each (pmu, &specs->pmus)
        if (find_set(specs, pmu))
            return true;
    return false;
}

static int add_set(struct pfl_specs *specs, const struct pfl_pmu *pmu, const struct event_set *set,
                   struct perflet_error *error)
{
    size_t first = specs->list.count;
    for (size_t i = 0; i < PFL_COUNT(set->aliases); i++) {
        if (!has(specs, pmu, set->aliases[i]))
            continue;
        specs->origins++;
        int result = pfl_pmu_add_named(specs, pmu->name, set->aliases[i], error);
        if (result < 0)
            return result;
        if (set->is_group)
            specs->list.items[specs->list.count - 1].event.leader = first;
    }
    return 0;
}

int pfl_topdown_add(struct pfl_specs *specs, struct perflet_error *error)
{
    size_t first = specs->list.count;
    int result = pfl_pmu_load(specs) < 0 ? pfl_fail_memory(error) : 0;
    pfl_vector_each (pmu, &specs->pmus) {
        const struct event_set *set = find_set(specs, pmu);
        if (result == 0 && set)
            result = add_set(specs, pmu, set, error);
    }
    if (result < 0 || specs->list.count > first)
        return result < 0 ? result : (int)(specs->list.count - first);
    pfl_error_set(error, EOPNOTSUPP, "the kernel offers no topdown events on this machine");
    pfl_error_remedy(error, "they need an Intel processor, and in a virtual machine its PMU; "
                            "stalled-cycles-frontend and stalled-cycles-backend come nearest");
    return -EOPNOTSUPP;
}

bool pfl_topdown_is_fraction(const struct pfl_spec *spec)
{
    return spec->alias && pfl_text_starts_with(spec->alias, "topdown-") &&
           !(spec->attr.known.config & 0xff);
}

bool pfl_topdown_is_of_whole_core(const struct pfl_spec *spec)
{
    const uint64_t any_thread = 1 << 21;
    return pfl_spec_is(spec, "topdown-total-slots") && (spec->attr.known.config & any_thread);
}
