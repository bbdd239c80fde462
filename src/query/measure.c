#include "query/measure.h"

#include "base/clock.h"
#include "base/error.h"

#include <perflet/report.h>

#include <stdio.h>
#include <strings.h>

/* A hybrid CPU has an event for each core type, such as cpu_core/cycles/ and cpu_atom/cycles/. */
static bool differ_by_core_type(const char *a, const char *b)
{
    return strchr(a, '/') && strchr(b, '/') && strcmp(a, b) != 0 &&
           strcmp(strchr(a, '/'), strchr(b, '/')) == 0;
}

static bool is_clock(const struct perflet_event *event)
{
    return strcmp(event->unit, "ns") == 0 || pfl_is_off_cpu(event);
}

static bool is_in_bytes(const struct perflet_event *event)
{
    const struct pfl_derived_event *derived = ((const struct pfl_profile_event *)event)->derived;
    return derived && derived->is_in_bytes;
}

/* Cycles pass all the time on a CPU, so they can stand for time. */
static bool is_steady(const struct perf_event_attr *attr)
{
    uint32_t kind = (uint32_t)attr->config;
    return attr->type == PERF_TYPE_HARDWARE && attr->freq && attr->sample_freq &&
           (kind == PERF_COUNT_HW_CPU_CYCLES || kind == PERF_COUNT_HW_REF_CPU_CYCLES);
}

static struct pfl_cpu_time recorded_cpu_time(const struct perflet_profile *profile)
{
    return profile->cpu_time.used ? profile->cpu_time : profile->whole_cpu_time;
}

/*
 * The kernel starts a hardware event at a period of 1, and tunes that by the wall-clock time
 * between samples. So their number says little about CPU time, and is only the last resort.
 */
static double time_per_cycle(const struct perflet_profile *profile,
                             const struct pfl_measure *cycles)
{
    struct pfl_cpu_time time = recorded_cpu_time(profile);
    double count = 0;
    for (size_t i = 0; i < profile->summaries.count; i++) {
        const struct perflet_summary *summary = &profile->summaries.items[i];
        const struct pfl_profile_event *event = (const struct pfl_profile_event *)summary->event;
        if (cycles->by_event[i].is_shown)
            count += (double)summary->period + (time.used ? (double)event->period_outside : 0);
    }
    double sampled =
        time.used ? (double)(time.used - PFL_MIN(time.unsampled, time.used))
                  : (double)cycles->samples * PFL_SECOND / (double)cycles->event->attr->sample_freq;
    return count > 0 ? sampled / count : 0;
}

static void include(struct pfl_measure *measure, const struct perflet_profile *profile,
                    size_t event)
{
    const struct perflet_summary *summary = &profile->summaries.items[event];
    measure->is_joint = measure->event != NULL;
    measure->event = measure->event ? measure->event : summary->event;
    measure->by_event[event].is_shown = true;
    measure->samples += summary->samples;
    measure->is_time |= is_clock(summary->event);
    measure->is_bytes |= is_in_bytes(summary->event);
    measure->has_waits |= pfl_is_off_cpu(summary->event);
}

static struct pfl_measure *add(const struct perflet_profile *profile, struct pfl_arena *arena,
                               pfl_measures *measures, size_t event)
{
    struct pfl_measure measure = {
        .name = profile->summaries.items[event].event->name,
        .by_event = pfl_arena_allocate(arena, profile->summaries.count * sizeof *measure.by_event),
    };
    if (!measure.by_event)
        return NULL;
    include(&measure, profile, event);
    return pfl_vector_push(measures, measure) ? &measures->items[measures->count - 1] : NULL;
}

/* Adds one measure for an event on all core types, if `event` is the first of those. */
static int add_all_core_types(const struct perflet_profile *profile, struct pfl_arena *arena,
                              pfl_measures *measures, size_t event)
{
    const struct perflet_summary *summaries = profile->summaries.items;
    struct pfl_measure *joint = NULL;
    for (size_t other = 0; other < profile->summaries.count; other++) {
        const char *name = summaries[other].event->name;
        if (!differ_by_core_type(summaries[event].event->name, name))
            continue;
        if (other < event)
            return 0;
        if (!joint && !(joint = add(profile, arena, measures, event)))
            return -ENOMEM;
        include(joint, profile, other);
        if (!(joint->name = pfl_arena_format(arena, "%s and %s", joint->name, name)))
            return -ENOMEM;
    }
    return 0;
}

static int add_wall(const struct perflet_profile *profile, struct pfl_arena *arena,
                    pfl_measures *measures, size_t off_cpu)
{
    const struct pfl_measure *running = NULL;
    pfl_vector_each (measure, measures) {
        bool is_better = !running || (measure->is_time && !running->is_time);
        if (is_better && !measure->has_waits &&
            (measure->is_time || is_steady(measure->event->attr)))
            running = measure;
    }
    if (!running)
        return 0;

    struct pfl_measure on_cpu = *running;
    struct pfl_measure *wall = add(profile, arena, measures, off_cpu);
    if (!wall)
        return -ENOMEM;
    wall->name = PERFLET_WALL_EVENT;
    wall->event = on_cpu.event;
    wall->is_rough = !on_cpu.is_time && !recorded_cpu_time(profile).used;
    double factor = on_cpu.is_time ? 0 : time_per_cycle(profile, &on_cpu);
    for (size_t i = 0; i < profile->summaries.count; i++) {
        if (on_cpu.by_event[i].is_shown) {
            include(wall, profile, i);
            wall->by_event[i].time_per_cycle = factor;
        }
    }
    return 0;
}

int pfl_measures_list(const struct perflet_profile *profile, struct pfl_arena *arena,
                      pfl_measures *measures)
{
    for (size_t i = 0; i < profile->summaries.count; i++)
        if (add_all_core_types(profile, arena, measures, i) < 0 ||
            !add(profile, arena, measures, i))
            return -ENOMEM;
    for (size_t i = 0; i < profile->summaries.count; i++)
        if (pfl_is_off_cpu(profile->summaries.items[i].event))
            return add_wall(profile, arena, measures, i);
    return 0;
}

/* Whether `name` is the start of `full`, and what is left is only modifiers. */
static bool is_short_for(const char *name, const char *full)
{
    size_t length = strlen(name);
    length -= length && name[length - 1] == '/';
    return length && strncasecmp(full, name, length) == 0 && strchr(":/", full[length]);
}

static bool answers_to(const struct pfl_measure *measure, const char *name)
{
    const char *full = measure->event->name;
    const char *slash = strchr(full, '/');
    if (measure->is_joint && measure->has_waits)
        return false;
    return (!measure->is_joint && is_short_for(name, full)) ||
           (slash && is_short_for(name, slash + 1));
}

static int refuse(const pfl_measures *measures, const char *name, struct perflet_error *error)
{
    char names[400] = "";
    bool has_waits = false;
    pfl_vector_each (measure, measures) {
        has_waits |= measure->has_waits;
        if (!measure->is_joint || measure->has_waits)
            snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s",
                     *names ? ", " : "", measure->name);
    }

    bool is_wall = strcasecmp(name, PERFLET_WALL_EVENT) == 0;
    if (is_wall && has_waits) {
        pfl_error_set(error, ENOENT,
                      "wall time needs time on the CPU, but none of %s is a clock, "
                      "or cycles at a frequency",
                      names);
        pfl_error_remedy(error, "record the default event, with off-CPU time");
        return -ENOENT;
    }
    pfl_error_set(error, ENOENT, "the recording has no event '%s', only %s", name, names);
    bool is_waker = strcasecmp(name, PERFLET_WAKER_EVENT) == 0;
    if (is_waker && has_waits)
        pfl_error_remedy(error, "wakers need the right to sample the kernel, so record as root");
    else if (is_wall || is_waker || strcasecmp(name, PERFLET_OFF_CPU_EVENT) == 0)
        pfl_error_remedy(error, "record off-CPU time too");
    if (strcasecmp(name, PERFLET_ALLOC_EVENT) == 0 || strcasecmp(name, PERFLET_LIVE_EVENT) == 0)
        pfl_error_remedy(error, "record the heap too");
    return -ENOENT;
}

int pfl_measures_find(const pfl_measures *measures, const char *name,
                      const struct pfl_measure **found, struct perflet_error *error)
{
    *found = NULL;
    pfl_vector_each (measure, measures) {
        if (name && strcasecmp(measure->name, name) == 0) {
            *found = measure;
            return 0;
        }
        bool is_better = !*found || (!(*found)->samples && measure->samples);
        if (is_better && (!name || answers_to(measure, name)))
            *found = measure;
    }
    return *found ? 0 : refuse(measures, name ? name : "", error);
}
