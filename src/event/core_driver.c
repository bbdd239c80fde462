#include "event/core_driver.h"

#include "base/error.h"
#include "event/pmu.h"
#include "event/system.h"
#include "event/terms.h"

/* The names in sysfs of the events that ARM's and Apple's drivers take for the generic ones. */
static const struct equivalent {
    const char *generic, *alias;
} equivalents[] = {
    {"cycles", "cpu_cycles"},
    {"cycles", "cycles"},
    {"instructions", "inst_retired"},
    {"instructions", "instructions"},
    {"cache-references", "l1d_cache"},
    {"cache-misses", "l1d_cache_refill"},
    {"branches", "br_retired"},
    {"branches", "pc_write_retired"},
    {"branch-misses", "br_mis_pred"},
    {"bus-cycles", "bus_cycles"},
    {"stalled-cycles-frontend", "stall_frontend"},
    {"stalled-cycles-backend", "stall_backend"},
    {"l1-dcache-loads", "l1d_cache"},
    {"l1-dcache-load-misses", "l1d_cache_refill"},
    {"l1-icache-loads", "l1i_cache"},
    {"l1-icache-load-misses", "l1i_cache_refill"},
    {"dtlb-loads", "l1d_tlb"},
    {"dtlb-load-misses", "l1d_tlb_refill"},
    {"itlb-loads", "l1i_tlb"},
    {"itlb-load-misses", "l1i_tlb_refill"},
    {"llc-loads", "ll_cache_rd"},
    {"llc-load-misses", "ll_cache_miss_rd"},
    {"branch-loads", "br_pred"},
    {"branch-load-misses", "br_mis_pred"},
};

static int probe_cycles(uint32_t pmu_type, uint64_t period, bool excludes_guests)
{
    union perflet_attr attr = pfl_event_modest();
    attr.known.type = PERF_TYPE_HARDWARE;
    attr.known.config = PERF_COUNT_HW_CPU_CYCLES | (uint64_t)pmu_type << PFL_PMU_TYPE_SHIFT;
    attr.known.sample_period = period;
    attr.known.exclude_guest = excludes_guests;
    return pfl_event_probe(&attr);
}

int pfl_core_driver_probe(uint64_t period)
{
    int result = probe_cycles(0, period, false);
    return result == -EOPNOTSUPP ? probe_cycles(0, period, true) : result;
}

/* Apple's cores cannot count in a guest, and refuse an event that does not say so. */
static bool needs_guests_excluded(void)
{
    return probe_cycles(0, 0, false) == -EOPNOTSUPP && probe_cycles(0, 0, true) == 0;
}

/*
 * ARM's driver in Linux 6.1 refuses a generic event whose config names a core type, and 5.10 gives
 * a cache event to the first core type instead.
 */
static bool takes_core_types(const struct pfl_pmu *core_type)
{
    int result = probe_cycles(core_type->type, 0, true);
    return result != -ENOENT && result != -EINVAL;
}

static bool names_core_type(const struct pfl_spec *spec)
{
    return pfl_attr_is_generic(&spec->attr.known) && pfl_spec_core_type(spec);
}

static int choose_stand_in(struct pfl_specs *specs, struct pfl_spec *spec,
                           struct perflet_error *error)
{
    spec->stand_in.state = PFL_STAND_IN_MISSING;
    for (const struct equivalent *row = equivalents; row < equivalents + PFL_COUNT(equivalents);
         row++) {
        char terms[512];
        if (!pfl_spec_is(spec, row->generic) ||
            !pfl_pmu_read(specs, spec->pmu, "events", row->alias, "", &terms))
            continue;
        struct pfl_spec own = {.event = spec->event, .attr.known.type = spec->pmu->type};
        int result = pfl_terms_apply(specs, spec->pmu, terms, &own, error);
        spec->stand_in = (struct pfl_stand_in){PFL_STAND_IN_FOUND, own.attr.known.config};
        return result;
    }
    return specs->shortage
               ? pfl_fail(error, specs->shortage, "cannot look up '%s'", spec->event.name)
               : 0;
}

int pfl_core_driver_fit(struct pfl_specs *specs, struct perflet_error *error)
{
    bool has_hardware = false;
    const struct pfl_pmu *named = NULL;
    pfl_vector_each (spec, &specs->list) {
        has_hardware |= pfl_spec_is_on_core(spec);
        named = names_core_type(spec) ? spec->pmu : named;
    }
    bool excludes_guests = has_hardware && needs_guests_excluded();
    bool needs_stand_ins = named && !takes_core_types(named);

    int result = 0;
    pfl_vector_each (spec, &specs->list) {
        struct perf_event_attr *attr = &spec->attr.known;
        attr->exclude_guest |= excludes_guests && pfl_spec_is_on_core(spec) && !attr->exclude_host;
        if (result == 0 && needs_stand_ins && names_core_type(spec))
            result = choose_stand_in(specs, spec, error);
    }
    return result;
}
