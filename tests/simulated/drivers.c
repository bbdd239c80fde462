/* What the kernel and its drivers refuse. */
#include "simulated.h"

#include <errno.h>

enum {
    SLOTS = 0x0400,
    MEM_LOADS = 0x01cd,
    MEM_LOADS_AUX = 0x8203,
};

struct request {
    struct sim_event *event;
    const struct perf_event_attr *attr;
    const struct sim_event *const *group; /* its members so far, the leader first */
    size_t members;
};

static bool is_generic(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static bool is_raw(const struct sim_event *event, uint64_t config)
{
    return event->pmu && !is_generic(&event->attr) && event->attr.config == config;
}

static bool is_metric(const struct sim_event *event)
{
    return event->pmu && event->pmu->has_metrics && !is_generic(&event->attr) &&
           (event->attr.config & 0xf8ff) == 0x8000;
}

bool sim_needs_counter(const struct sim_event *event)
{
    return event->pmu && !is_metric(event);
}

static bool wants_branches(const struct perf_event_attr *attr)
{
    return attr->sample_type & PERF_SAMPLE_BRANCH_STACK;
}

/* perf_try_init_event(), for PERF_PMU_CAP_NO_EXCLUDE */
static bool excludes(const struct perf_event_attr *attr)
{
    return attr->exclude_idle || attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
           attr->exclude_guest || attr->exclude_host;
}

static bool is_on_other_type(const struct sim_pmu *pmu, int cpu)
{
    return cpu >= 0 && pmu->cpus && !sim_list_has(pmu->cpus, cpu);
}

/* intel_pmu_hw_config() */
static int admit_intel(struct request request)
{
    const struct sim_event *leader = request.members ? request.group[0] : request.event;
    if (request.attr->precise_ip && !request.attr->sample_period) /* x86_pmu_hw_config() */
        return EINVAL;
    if (is_metric(request.event) &&
        (request.attr->sample_period || !is_raw(leader, SLOTS) || leader->attr.sample_period))
        return EINVAL;

    bool has_aux = false;
    for (size_t i = 0; i < request.members; i++)
        has_aux |= is_raw(request.group[i], MEM_LOADS_AUX);
    bool needs_aux = request.event->pmu->has_metrics && is_raw(request.event, MEM_LOADS) &&
                     (request.attr->sample_type & PERF_SAMPLE_DATA_SRC);
    return needs_aux && !has_aux ? ENODATA : 0;
}

/* perf_ibs_init() */
static int admit_ibs(struct request request)
{
    if (wants_branches(request.attr))
        return EOPNOTSUPP;
    return !request.attr->sample_period || excludes(request.attr) ? EINVAL : 0;
}

/* amd_pmu_hw_config(), forward_event_to_ibs() */
static int admit_amd(struct request request)
{
    const struct perf_event_attr *attr = request.attr;
    if (!attr->precise_ip)
        return wants_branches(attr) && !request.event->pmu->branches ? EOPNOTSUPP : 0;
    if (attr->precise_ip > 2)
        return EOPNOTSUPP;
    bool is_cycles = attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES;
    if (!is_cycles && !is_raw(request.event, 0x76) && !is_raw(request.event, 0xc1))
        return ENOENT;
    for (size_t i = 0; i < COUNT(sim_machine->pmus); i++)
        if (sim_machine->pmus[i].driver == SIM_IBS)
            request.event->pmu = &sim_machine->pmus[i]; /* the last one is ibs_op */
    return admit_ibs(request);
}

/* armpmu_event_init(). It takes any precision, and gives none. */
static int admit_arm(struct request request)
{
    return wants_branches(request.attr) ? EOPNOTSUPP : 0;
}

/* m1_pmu_set_event_filter() */
static int admit_apple(struct request request)
{
    return request.attr->exclude_guest ? admit_arm(request) : EOPNOTSUPP;
}

/* uncore_pmu_event_init(). It takes any CPU, and counts the whole socket on each. */
static int admit_uncore(struct request request)
{
    return request.attr->sample_period || request.event->cpu < 0 || request.event->pid != -1 ||
                   excludes(request.attr)
               ? EINVAL
               : 0;
}

static int (*const drivers[])(struct request) = {
    [SIM_INTEL] = admit_intel, [SIM_AMD] = admit_amd, [SIM_ARM] = admit_arm,
    [SIM_APPLE] = admit_apple, [SIM_IBS] = admit_ibs, [SIM_UNCORE] = admit_uncore,
};

/* validate_group() tries the group on an empty PMU, so it overlooks the watchdog's counter. */
static int check_group(struct request request)
{
    int counters = sim_needs_counter(request.event);
    for (size_t i = 0; i < request.members; i++) {
        if (request.group[i]->pmu && request.group[i]->pmu != request.event->pmu)
            return EINVAL;
        counters += sim_needs_counter(request.group[i]);
    }
    return counters > request.event->pmu->counters ? EINVAL : 0;
}

/*
 * perf_init_event(). The top of a generic event's config names its PMU since 5.13; ARM's driver
 * lacks PERF_PMU_CAP_EXTENDED_HW_TYPE in 6.1. Without a type, the first core PMU that has the CPU
 * takes the event, and in 5.10 armpmu_map_cache_event() does not look at the top.
 */
static int find_pmu(struct sim_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    uint32_t type = is_generic(attr) ? (uint32_t)(attr->config >> 32) : attr->type;
    if (is_generic(attr) && sim_machine->kernel < VERSION(5, 13)) {
        if (type && attr->type == PERF_TYPE_HARDWARE)
            return EINVAL;
        type = 0;
    }
    for (const struct sim_pmu *pmu = sim_machine->pmus; pmu->name; pmu++) {
        if (pmu->type != (type ? type : PERF_TYPE_RAW))
            continue;
        event->pmu = pmu;
        bool takes_type = pmu->type == PERF_TYPE_RAW || pmu->driver == SIM_INTEL ||
                          sim_machine->kernel > VERSION(6, 1);
        bool is_elsewhere = pmu->driver < SIM_IBS && is_on_other_type(pmu, event->cpu);
        return (is_generic(attr) && !takes_type) || is_elsewhere ? ENOENT : 0;
    }
    for (event->pmu = sim_machine->pmus; event->pmu->name; event->pmu++)
        if ((!type || type == PERF_TYPE_RAW) && !is_on_other_type(event->pmu, event->cpu))
            return 0;
    return ENOENT;
}

static bool is_hardware(const struct perf_event_attr *attr)
{
    for (const struct sim_pmu *pmu = sim_machine->pmus; pmu->name; pmu++)
        if (pmu->type == attr->type)
            return true;
    return is_generic(attr) || attr->type == PERF_TYPE_RAW;
}

int sim_admit(struct sim_event *event, const struct sim_event *const *group, size_t members)
{
    struct request request = {event, &event->attr, group, members};
    /* perf_event_alloc() */
    if (event->attr.inherit && (event->attr.sample_type & PERF_SAMPLE_READ) &&
        sim_machine->kernel < VERSION(6, 12))
        return EINVAL;
    /* find_get_context() */
    if (event->pid == -1 && !sim_list_has(sim_machine->online, event->cpu))
        return ENODEV;
    if (!is_hardware(&event->attr))
        return 0;

    int refusal = find_pmu(event);
    if (!refusal && (event->rate = sim_rate(event->pmu, &event->attr)) == 0)
        refusal = ENOENT;
    if (!refusal)
        refusal = drivers[event->pmu->driver](request);
    return refusal ? refusal : check_group(request);
}
