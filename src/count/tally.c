#include "count/tally.h"

#include "count/scale.h"

uint32_t pfl_tally_traits(const struct pfl_spec *spec)
{
    const struct perf_event_attr *attr = &spec->attr.known;
    if (spec->needs_cpus)
        return PERFLET_COUNT_NEEDS_CPUS;
    if (!attr->exclude_kernel || *pfl_attr_unit(attr)) /* a clock counts on in the kernel */
        return 0;
    bool is_scheduling =
        attr->type == PERF_TYPE_SOFTWARE &&
        (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
         attr->config == PERF_COUNT_SW_CPU_MIGRATIONS || attr->config == PFL_COUNT_CGROUP_SWITCHES);
    bool is_kernels =
        is_scheduling || attr->type == PERF_TYPE_TRACEPOINT || spec->probe == PFL_KPROBE;
    return PERFLET_COUNT_USER_ONLY | (is_kernels ? PERFLET_COUNT_EXCLUDED : 0);
}

void pfl_tally_judge(struct perflet_count *part, uint64_t covered, uint32_t traits)
{
    part->value = part->raw;
    part->flags = part->raw ? traits & ~(uint32_t)PERFLET_COUNT_EXCLUDED : traits;
    /* Some kernels leave the times of a cgroup's events at zero. A count shows that it ran. */
    if (!part->time_running) {
        bool was_elsewhere = part->time_enabled && covered >= part->time_enabled;
        part->flags |= part->raw || was_elsewhere ? 0 : PERFLET_COUNT_NEVER_SCHEDULED;
    } else if (covered && covered < part->time_enabled) {
        part->flags |= PERFLET_COUNT_SCALED;
        part->value = pfl_scale(part->raw, part->time_enabled, covered);
    }
}

void pfl_tally_sum(struct perflet_count *sum, const struct perflet_count *parts, size_t count)
{
    enum {
        IF_ALL = PERFLET_COUNT_NEVER_SCHEDULED | PERFLET_COUNT_EXCLUDED | PERFLET_COUNT_UNSUPPORTED
    };
    uint32_t all = IF_ALL;
    uint32_t any = 0;
    bool has_gap = false;

    *sum = (struct perflet_count){.event = parts->event, .tid = -1, .cpu = -1};
    for (const struct perflet_count *part = parts; part < parts + count; part++) {
        if (__builtin_add_overflow(sum->value, part->value, &sum->value))
            sum->value = UINT64_MAX;
        sum->raw += part->raw;
        sum->time_enabled += part->time_enabled;
        sum->time_running += part->time_running;
        all &= part->flags;
        any |= part->flags;
        has_gap |= part->time_enabled && (part->flags & PERFLET_COUNT_NEVER_SCHEDULED);
    }
    sum->flags =
        all | (any & ~(uint32_t)IF_ALL) | (has_gap && sum->time_running ? PERFLET_COUNT_SCALED : 0);
}
