#include "event/adapt.h"

#include "event/system.h"

#include <errno.h>
#include <inttypes.h>

static bool give_up_kernel(struct pfl_spec *spec, struct pfl_notices *notices)
{
    struct perf_event_attr *attr = &spec->attr.known;
    if (attr->exclude_kernel || spec->levels_given)
        return false;
    attr->exclude_kernel = attr->exclude_hv = 1;
    /* Newer kernels refuse a kernel chain even to an event that never fires in the kernel. */
    attr->exclude_callchain_kernel = (attr->sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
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

/* Each of these turns a feature on or off, and returns whether it was on. */

static bool switch_lost_count(union pfl_attr *attr, bool on)
{
    bool was = attr->known.read_format & PFL_FORMAT_LOST;
    attr->known.read_format &= ~PFL_FORMAT_LOST;
    attr->known.read_format |= on ? PFL_FORMAT_LOST : 0;
    return was;
}

static bool switch_build_id(union pfl_attr *attr, bool on)
{
    bool was = pfl_attr_flag(attr, PFL_ATTR_BUILD_ID);
    pfl_attr_set_flag(attr, PFL_ATTR_BUILD_ID, on);
    return was;
}

static const struct feature {
    bool (*set)(union pfl_attr *attr, bool on);
    const char *loss; /* NULL if the results are as good without it */
} features[] = {
    {switch_lost_count, "records lost at the very end go uncounted: that needs Linux 6.0"},
    {switch_build_id, NULL},
};

/* EINVAL has many causes, so a feature goes only if the kernel refuses it on its own. */
static bool give_up_unknown_feature(union pfl_attr *attr, struct pfl_notices *notices)
{
    for (size_t i = 0; i < PFL_COUNT(features); i++) {
        union pfl_attr without = *attr;
        union pfl_attr alone = pfl_event_modest();
        features[i].set(&alone, true);
        if (!features[i].set(&without, false) || pfl_event_probe(&alone) != -EINVAL)
            continue;
        *attr = without;
        if (features[i].loss)
            pfl_notices_add(notices, "%s", features[i].loss);
        return true;
    }
    return false;
}

bool pfl_adapt(struct pfl_spec *spec, int code, struct pfl_notices *notices)
{
    if (code == EACCES || code == EPERM)
        return give_up_kernel(spec, notices);
    return code == EINVAL && (lower_frequency(&spec->attr.known, notices) ||
                              give_up_unknown_feature(&spec->attr, notices));
}
