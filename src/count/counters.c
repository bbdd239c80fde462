#include <perflet/counters.h>

#include "base/error.h"
#include "base/options.h"
#include "count/scale.h"
#include "event/set.h"

#include <sys/ioctl.h>
#include <unistd.h>

/* What read() gives for a group. */
struct group_reading {
    uint64_t nr, time_enabled, time_running;
    uint64_t values[];
};

struct perflet_counters {
    struct pfl_set set;
    struct perflet_count *counts;
    struct perflet_count *origins; /* the kernel's totals at the last reset */
    struct group_reading *reading;
};

static int open_counters(struct perflet_counters *counters, const char *events,
                         const struct perflet_counters_options *given, struct perflet_error *error)
{
    struct pfl_set *set = &counters->set;
    struct perflet_counters_options options;
    int result = pfl_options_copy(&options, sizeof options, given, error);
    if (result == 0)
        result = pfl_set_prepare(set, events, options.target, false, error);
    if (result < 0)
        return result;

    pfl_vector_each (spec, &set->specs.list)
        spec->attr.known.read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    result = pfl_set_open(set, error);
    if (result < 0)
        return result;

    struct pfl_arena *arena = &set->specs.arena;
    size_t count = set->specs.list.count;
    counters->counts = pfl_arena_allocate(arena, count * sizeof *counters->counts);
    counters->origins = pfl_arena_allocate(arena, count * sizeof *counters->origins);
    counters->reading = pfl_arena_allocate(arena, sizeof *counters->reading + count * 8);
    if (!counters->counts || !counters->origins || !counters->reading)
        return pfl_fail_memory(error);
    for (size_t i = 0; i < count; i++)
        counters->counts[i] = (struct perflet_count){.event = &set->events[i],
                                                     .flags = PERFLET_COUNT_NEVER_SCHEDULED};
    return 0;
}

int perflet_counters_open(const char *events, const struct perflet_counters_options *options,
                          struct perflet_counters **opened, struct perflet_error *error)
{
    struct perflet_counters *counters = calloc(1, sizeof *counters);
    int result =
        counters ? open_counters(counters, events, options, error) : pfl_fail_memory(error);
    if (result < 0)
        perflet_counters_close(counters);
    *opened = result < 0 ? NULL : counters;
    return result;
}

void perflet_counters_close(struct perflet_counters *counters)
{
    if (counters)
        pfl_set_free(&counters->set);
    free(counters);
}

int perflet_counters_start(struct perflet_counters *counters)
{
    return pfl_set_control(&counters->set, PERF_EVENT_IOC_ENABLE);
}

int perflet_counters_stop(struct perflet_counters *counters)
{
    return pfl_set_control(&counters->set, PERF_EVENT_IOC_DISABLE);
}

static void store_count(struct perflet_count *count, const struct perflet_count *origin,
                        const struct group_reading *reading, size_t member)
{
    count->raw = count->value = reading->values[member] - origin->raw;
    count->time_enabled = reading->time_enabled - origin->time_enabled;
    count->time_running = reading->time_running - origin->time_running;
    count->flags = count->event->attr->exclude_kernel ? PERFLET_COUNT_USER_ONLY : 0;
    if (!count->time_running) {
        count->flags |= PERFLET_COUNT_NEVER_SCHEDULED;
    } else if (count->time_running < count->time_enabled) {
        count->flags |= PERFLET_COUNT_SCALED;
        count->value = pfl_scale(count->raw, count->time_enabled, count->time_running);
    }
}

int perflet_counters_read(struct perflet_counters *counters, struct perflet_error *error)
{
    struct group_reading *reading = counters->reading;
    size_t count = counters->set.specs.list.count;

    for (size_t leader = 0; leader < count; leader += (size_t)reading->nr) {
        size_t room = sizeof *reading + (count - leader) * 8;
        if (read(pfl_set_fd(&counters->set, leader, 0), reading, room) < (ssize_t)sizeof *reading)
            return pfl_fail_errno(error, "cannot read '%s'", counters->set.events[leader].name);
        for (size_t i = 0; i < reading->nr; i++)
            store_count(&counters->counts[leader + i], &counters->origins[leader + i], reading, i);
    }
    return 0;
}

/* The kernel's own reset keeps the times, which would spoil the scaling of what follows. */
int perflet_counters_reset(struct perflet_counters *counters)
{
    int result = perflet_counters_read(counters, NULL);
    for (size_t i = 0; result == 0 && i < counters->set.specs.list.count; i++) {
        counters->origins[i].raw += counters->counts[i].raw;
        counters->origins[i].time_enabled += counters->counts[i].time_enabled;
        counters->origins[i].time_running += counters->counts[i].time_running;
    }
    return result;
}

const struct perflet_count *perflet_counters_get(const struct perflet_counters *counters,
                                                 size_t index)
{
    return index < counters->set.specs.list.count ? &counters->counts[index] : NULL;
}

const char *perflet_counters_notice(const struct perflet_counters *counters, size_t index)
{
    return pfl_notices_get(&counters->set.notices, index);
}
