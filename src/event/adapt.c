#include "event/adapt.h"

#include "event/attr.h"
#include "event/core_driver.h"
#include "event/system.h"

#include <errno.h>
#include <inttypes.h>

static bool give_up_kernel(struct pfl_spec *spec, struct pfl_notices *notices)
{
    struct perf_event_attr *attr = &spec->attr.known;
    if (attr->exclude_kernel || spec->levels_given || spec->probe)
        return false;
    attr->exclude_kernel = attr->exclude_hv = 1;
    /* Newer kernels refuse a kernel chain even to an event that never fires in the kernel. */
    attr->exclude_callchain_kernel = (attr->sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
    if (*pfl_attr_unit(attr) && !attr->sample_period) /* a clock counts on in the kernel */
        return true;
    pfl_notices_add(notices,
                    "measuring user space only: the kernel needs CAP_PERFMON, or "
                    "kernel.perf_event_paranoid at most 1 (it is %ld)",
                    pfl_system_setting("paranoid", 2));
    return true;
}

static bool lower_frequency(struct perf_event_attr *attr, struct pfl_notices *notices)
{
    long most = pfl_system_setting("max_sample_rate", 0);
    if (!attr->freq || most <= 0 || attr->sample_freq <= (uint64_t)most)
        return false;
    pfl_notices_add(notices,
                    "sampling at %ld Hz instead of %" PRIu64
                    ": that is kernel.perf_event_max_sample_rate",
                    most, (uint64_t)attr->sample_freq);
    attr->sample_freq = (uint64_t)most;
    return true;
}

static bool lower_frames(struct perf_event_attr *attr, struct pfl_notices *notices)
{
    long most = pfl_system_setting("max_stack", PERF_MAX_STACK_DEPTH);
    if (attr->sample_max_stack <= most)
        return false;
    pfl_notices_add(
        notices, "call chains have %ld frames at most, not %u: that is kernel.perf_event_max_stack",
        most, attr->sample_max_stack);
    attr->sample_max_stack = (uint16_t)most;
    return true;
}

/* "As precise as possible" was asked for, so a step down is no loss. */
static bool lower_precision(struct pfl_spec *spec)
{
    if (!spec->most_precise || !spec->attr.known.precise_ip)
        return false;
    spec->attr.known.precise_ip = (spec->attr.known.precise_ip - 1U) & 3;
    return true;
}

/* What newer kernels have, and an event can do without. */
static const struct feature {
    const char *field;
    uint64_t bits;
    const char *loss; /* NULL if the results are as good without it */
} features[] = {
    {"defer_output", 1, NULL},
    {"defer_callchain", 1, "call chains are not deferred: that needs Linux 6.19"},
    {"read_format", PFL_FORMAT_LOST,
     "records lost at the very end go uncounted: that needs Linux 6.0"},
    {"build_id", 1, NULL},
};

/* EINVAL has many causes, so a feature goes only if the kernel refuses it on its own. */
static bool give_up_unknown_feature(union perflet_attr *attr, struct pfl_notices *notices)
{
    for (const struct feature *feature = features; feature < features + PFL_COUNT(features);
         feature++) {
        uint64_t value = pfl_attr_value(attr, feature->field);
        union perflet_attr alone = pfl_event_modest();
        perflet_attr_set(&alone, feature->field, feature->bits);
        if (!(value & feature->bits) || pfl_event_probe(&alone) != -EINVAL)
            continue;
        perflet_attr_set(attr, feature->field, value & ~feature->bits);
        if (feature->loss)
            pfl_notices_add(notices, "%s", feature->loss);
        return true;
    }
    return false;
}

bool pfl_adapt(struct pfl_spec *spec, int code, struct pfl_notices *notices)
{
    if (code == EACCES || code == EPERM)
        return give_up_kernel(spec, notices);
    if (code == EOVERFLOW)
        return lower_frames(&spec->attr.known, notices);
    if (code == EINVAL && (lower_frequency(&spec->attr.known, notices) ||
                           give_up_unknown_feature(&spec->attr, notices)))
        return true;
    return (code == EINVAL || code == EOPNOTSUPP || code == ENOENT) && lower_precision(spec);
}

void pfl_adapt_cycles(struct pfl_spec *spec, struct pfl_notices *notices)
{
    struct perf_event_attr *attr = &spec->attr.known;
    if (attr->type != PERF_TYPE_HARDWARE || attr->config != PERF_COUNT_HW_CPU_CYCLES)
        return;
    int result = pfl_core_driver_probe(INT32_MAX);
    if (result != -ENOENT && result != -ENODEV && result != -ENXIO && result != -EOPNOTSUPP)
        return;

    const char *name = attr->exclude_kernel ? "cpu-clock:u"
                       : attr->exclude_user ? "cpu-clock:k"
                                            : "cpu-clock";
    pfl_notices_add(notices, "sampling %s instead of %s: this machine %s", name, spec->event.name,
                    result == -ENOENT ? "has no hardware counters" : "cannot sample cycles");
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_CPU_CLOCK;
    attr->precise_ip = 0;
    spec->event.name = spec->has_own_name ? spec->event.name : name;
    spec->event.unit = pfl_attr_unit(attr);
}
