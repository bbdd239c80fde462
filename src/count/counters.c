#include <perflet/counters.h>

#include "base/error.h"
#include "base/options.h"
#include "count/pages.h"
#include "count/ratios.h"
#include "count/residency.h"
#include "count/scale.h"
#include "count/tally.h"
#include "event/attach.h"
#include "event/switching.h"
#include "event/topdown.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    READ_FORMAT =
        PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    /* While a child is being made or is ending, its copy of a group is incomplete for a moment. */
    MOST_READ_TRIES = 1000,
};

/* The kernel's totals at the last reset. */
struct baseline {
    uint64_t raw, time_enabled, time_running;
};

struct perflet_counters {
    struct perflet_events set;
    struct pfl_pages pages;
    struct pfl_residency residency;
    struct perflet_ratio ratio; /* the last that was asked for */
    size_t events, places;
    struct perflet_count *sums;  /* for each event */
    struct perflet_count *parts; /* for each event, one for each place */
    struct baseline *baselines;  /* likewise */
    uint32_t *traits;            /* likewise */
    struct pfl_reading *reading;
    bool is_lone_group; /* in one place, all open, read by system call, and not seen to share */
};

static int plan(struct perflet_events *set, void *context, struct perflet_error *error)
{
    (void)context;
    (void)error;
    pfl_vector_each (spec, &set->specs.list) {
        spec->attr.known.sample_type &= ~(uint64_t)PERF_SAMPLE_READ; /* the modifier S */
        spec->attr.known.read_format = READ_FORMAT;
        if (pfl_topdown_is_of_whole_core(spec) &&
            (set->places.kind != PERFLET_TARGET_CPUS || !set->places.has_all_cpus))
            pfl_notices_add(&set->notices,
                            "with Hyper-Threading, this processor counts the slots of whole cores, "
                            "so the topdown shares are true only for the whole system");
    }
    pfl_pages_request(set);
    return 0;
}

static void follow_places(const struct perflet_events *set, size_t first, void *context)
{
    struct perflet_counters *counters = context;
    pfl_residency_open(&counters->residency, set, first);
}

/* Whether a group needs a hardware counter at a place, and so can be multiplexed. */
static bool holds_counter(const struct perflet_events *set, size_t leader, size_t place)
{
    const struct pfl_spec *specs = set->specs.list.items;
    for (size_t i = leader; i < set->specs.list.count && specs[i].event.leader == leader; i++) {
        uint32_t type = specs[i].attr.known.type;
        bool needs_none = type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT ||
                          type == PERF_TYPE_BREAKPOINT || specs[i].probe;
        if (!needs_none && pfl_set_fd(set, i, place) >= 0)
            return true;
    }
    return false;
}

/* Only the hardware events of a thread's group keep its other members to one core type. */
static bool is_open(const struct perflet_events *set, size_t event, size_t place)
{
    const struct pfl_spec *spec = &set->specs.list.items[event];
    return pfl_set_fd(set, event, place) >= 0 &&
           (!pfl_spec_core_type(spec) || pfl_places_are_cpus(&set->places) ||
            holds_counter(set, spec->event.leader, place));
}

/* The time for which an event or its twins on the other core types ran; 0 if one is missing. */
static uint64_t time_of_twins(const struct perflet_counters *counters, size_t event, size_t place)
{
    const struct pfl_spec *specs = counters->set.specs.list.items;
    uint64_t time = 0;
    size_t twins = 0;
    for (size_t twin = 0; twin < counters->events; twin++) {
        if (specs[twin].origin == specs[event].origin && is_open(&counters->set, twin, place)) {
            time += counters->parts[twin * counters->places + place].time_running;
            twins++;
        }
    }
    return twins == counters->set.specs.core_types ? time : 0;
}

/* On a hybrid CPU a thread's event runs only on its own core type. That is no multiplexing. */
static uint64_t time_covered(const struct perflet_counters *counters, size_t event, size_t place)
{
    const struct perflet_count *part = &counters->parts[event * counters->places + place];
    const struct pfl_pmu *core_type = pfl_spec_core_type(&counters->set.specs.list.items[event]);
    if (!core_type || pfl_places_are_cpus(&counters->set.places) || !part->time_enabled)
        return part->time_running;

    /* Events are read one after another, so the last few microseconds prove nothing. */
    uint64_t slack = part->time_enabled / 1000;
    uint64_t with_twins = time_of_twins(counters, event, place);
    uint64_t there =
        pfl_residency_share(&counters->residency, place, core_type, part->time_enabled);
    if (with_twins + slack >= part->time_enabled || there <= part->time_running + slack)
        return UINT64_MAX;
    if (there != UINT64_MAX)
        return pfl_scale(part->time_running, part->time_enabled, there);
    return with_twins ? with_twins : part->time_running ? UINT64_MAX : 0;
}

static void judge_all(struct perflet_counters *counters)
{
    for (size_t event = 0; event < counters->events; event++) {
        size_t first = event * counters->places;
        for (size_t place = 0; place < counters->places; place++)
            pfl_tally_judge(&counters->parts[first + place], time_covered(counters, event, place),
                            counters->traits[first + place]);
        pfl_tally_sum(&counters->sums[event], &counters->parts[first], counters->places);
    }
}

static bool allocate(struct perflet_counters *counters)
{
    struct pfl_arena *arena = &counters->set.specs.arena;
    size_t parts = counters->events * counters->places;
    counters->sums = pfl_arena_allocate(arena, counters->events * sizeof *counters->sums);
    counters->parts = pfl_arena_allocate(arena, parts * sizeof *counters->parts);
    counters->baselines = pfl_arena_allocate(arena, parts * sizeof *counters->baselines);
    counters->traits = pfl_arena_allocate(arena, parts * sizeof *counters->traits);
    counters->reading = pfl_arena_allocate(arena, sizeof *counters->reading + counters->events * 8);
    return counters->sums && counters->parts && counters->baselines && counters->traits &&
           counters->reading;
}

static int open_counters(struct perflet_counters *counters, const char *events,
                         const struct perflet_counters_options *given, struct perflet_error *error)
{
    struct perflet_events *set = &counters->set;
    struct perflet_counters_options options;
    int result = pfl_options_copy(&options, sizeof options, given, error);
    if (result < 0)
        return result;
    if (options.flags & ~(uint32_t)PERFLET_COUNTERS_SKIP_UNSUPPORTED)
        return pfl_fail(error, EINVAL, "the counter flags %#x are unknown", options.flags);
    struct pfl_set_request request = {.names = events,
                                      .target = options.target,
                                      .options = options.event_options,
                                      .skip_lacking = options.flags,
                                      .plan = plan,
                                      .places_changed = follow_places,
                                      .context = counters};
    result = pfl_set_open(set, &request, error);
    if (result < 0)
        return result;

    counters->events = set->specs.list.count;
    counters->places = set->places.list.count;
    if (!allocate(counters))
        return pfl_fail_memory(error);
    for (size_t i = 0; i < counters->events * counters->places; i++) {
        const struct pfl_spec *spec = &set->specs.list.items[i / counters->places];
        struct pfl_place place = set->places.list.items[i % counters->places];
        if (spec->attr.known.read_format != READ_FORMAT)
            return pfl_fail(error, EINVAL, "counters choose the read_format themselves");
        counters->parts[i] =
            (struct perflet_count){.event = &spec->event, .tid = place.tid, .cpu = place.cpu};
        bool counts = is_open(set, i / counters->places, i % counters->places);
        counters->traits[i] = pfl_tally_traits(spec) | (counts ? 0 : PERFLET_COUNT_UNSUPPORTED);
    }
    pfl_pages_map(&counters->pages, set);
    counters->is_lone_group =
        counters->places == 1 && !counters->pages.owner && !counters->residency.clocks.count;
    for (size_t i = 0; i < counters->events; i++)
        counters->is_lone_group &= !set->specs.list.items[i].event.leader && is_open(set, i, 0);
    if (counters->residency.has_failed)
        pfl_notices_add(&set->notices,
                        "too few descriptors are left to follow the threads between core types, so "
                        "multiplexed counts may be too low: raise 'ulimit -n'");
    judge_all(counters);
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
    if (!counters)
        return;
    pfl_pages_unmap(&counters->pages);
    pfl_residency_free(&counters->residency);
    pfl_set_free(&counters->set);
    free(counters);
}

int perflet_counters_start(struct perflet_counters *counters)
{
    pfl_residency_switch(&counters->residency, true);
    return pfl_set_switch(&counters->set, true, PFL_SET_LEADERS);
}

int perflet_counters_stop(struct perflet_counters *counters)
{
    int result = pfl_set_switch(&counters->set, false, PFL_SET_LEADERS);
    pfl_residency_switch(&counters->residency, false);
    return result;
}

/* The kernel makes the processor forget its calls, so each return after read() is mispredicted. */
static inline long read_without_call(int fd, void *buffer, size_t size)
{
#if defined(__x86_64__) && defined(__LP64__)
    long result = SYS_read;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"((long)fd), "S"(buffer), "d"(size)
                     : "rcx", "r11", "memory");
    return result;
#else
    ssize_t result = read(fd, buffer, size);
    return result < 0 ? -pfl_errno() : result;
#endif
}

/* Returns 1, or 0 for a pinned group that could not get onto the hardware, or a negative errno. */
static int read_from_kernel(int fd, struct pfl_reading *reading, size_t members)
{
    for (int tries = 0;; tries++) {
        ssize_t size = read(fd, reading, sizeof *reading + members * 8);
        if (size >= 0)
            return size > 0;
        if (errno != ECHILD || tries == MOST_READ_TRIES)
            return -pfl_errno();
        sched_yield();
    }
}

static int read_group(struct perflet_counters *counters, size_t leader, size_t end, size_t place)
{
    struct pfl_reading *reading = counters->reading;
    int fd = pfl_set_leader_fd(&counters->set, end - 1, place);
    bool is_direct = pfl_pages_read(&counters->pages, leader, end - leader, reading);
    int result = is_direct ? 1 : fd < 0 ? 0 : read_from_kernel(fd, reading, end - leader);

    /* A cgroup's two times drift apart even for events that always run, whose counts are exact. */
    if (result > 0 && reading->time_running != reading->time_enabled &&
        !holds_counter(&counters->set, leader, place))
        reading->time_running = reading->time_enabled;

    size_t member = 0;
    for (size_t i = leader * counters->places + place; i < end * counters->places;
         i += counters->places) {
        struct perflet_count *part = &counters->parts[i];
        if (result <= 0 || (counters->traits[i] & PERFLET_COUNT_UNSUPPORTED)) {
            part->raw = part->time_running = 0;
            continue;
        }
        part->raw = reading->values[member++] - counters->baselines[i].raw;
        part->time_enabled = reading->time_enabled - counters->baselines[i].time_enabled;
        part->time_running = reading->time_running - counters->baselines[i].time_running;
        counters->traits[i] &= ~(uint32_t)PERFLET_COUNT_READ_DIRECTLY;
        counters->traits[i] |= is_direct ? PERFLET_COUNT_READ_DIRECTLY : 0;
    }
    return result;
}

static void follow_kernel_resets(struct perflet_counters *counters)
{
    for (size_t i = 0; i < counters->events * counters->places; i++)
        if (counters->set.specs.list.items[i / counters->places].was_reset)
            counters->baselines[i].raw = 0;
    pfl_vector_each (spec, &counters->set.specs.list)
        spec->was_reset = false;
    counters->set.was_reset = false;
}

/* After a system call nearly every branch is mispredicted, so the usual case has few. */
static inline bool read_lone_group(struct perflet_counters *counters)
{
    struct pfl_reading *reading = counters->reading;
    if (read_without_call(counters->set.fds.items[0], reading,
                          sizeof *reading + counters->events * 8) <= 0)
        return false;
    uint64_t time = reading->time_running - counters->baselines->time_running;
    if (!time || time != reading->time_enabled - counters->baselines->time_enabled)
        return false;
    for (size_t i = 0; i < counters->events; i++)
        pfl_tally_take_whole(&counters->sums[i], &counters->parts[i],
                             reading->values[i] - counters->baselines[i].raw, time,
                             counters->traits[i]);
    return true;
}

static __attribute__((noinline)) int read_all(struct perflet_counters *counters,
                                              struct perflet_error *error)
{
    const struct pfl_spec *specs = counters->set.specs.list.items;
    counters->is_lone_group &= !counters->sums->time_running ||
                               counters->sums->time_running == counters->sums->time_enabled;
    if (PFL_UNLIKELY(counters->set.was_reset))
        follow_kernel_resets(counters);
    pfl_residency_read(&counters->residency);

    for (size_t leader = 0, end = 0; leader < counters->events; leader = end) {
        while (end < counters->events && specs[end].event.leader == leader)
            end++;
        for (size_t place = 0; place < counters->places; place++) {
            int result = read_group(counters, leader, end, place);
            if (result < 0) {
                pfl_error_set_system(error, -result, "cannot read '%s'", specs[leader].event.name);
                return result;
            }
        }
    }
    judge_all(counters);
    return 0;
}

int perflet_counters_read(struct perflet_counters *counters, struct perflet_error *error)
{
    return counters->is_lone_group && !counters->set.was_reset && read_lone_group(counters)
               ? 0
               : read_all(counters, error);
}

/* The kernel's own reset keeps the times, which would spoil the scaling of what follows. */
int perflet_counters_reset(struct perflet_counters *counters)
{
    int result = perflet_counters_lap(counters, NULL);
    for (size_t i = 0; result == 0 && i < counters->events * counters->places; i++)
        counters->parts[i].raw = counters->parts[i].time_enabled = counters->parts[i].time_running =
            0;
    judge_all(counters);
    return result;
}

int perflet_counters_lap(struct perflet_counters *counters, struct perflet_error *error)
{
    int result = perflet_counters_read(counters, error);
    for (size_t i = 0; result == 0 && i < counters->events * counters->places; i++) {
        counters->baselines[i].raw += counters->parts[i].raw;
        counters->baselines[i].time_enabled += counters->parts[i].time_enabled;
        counters->baselines[i].time_running += counters->parts[i].time_running;
    }
    if (result == 0)
        pfl_residency_lap(&counters->residency);
    return result;
}

const struct perflet_count *perflet_counters_get(const struct perflet_counters *counters,
                                                 size_t index)
{
    return index < counters->events ? &counters->sums[index] : NULL;
}

const struct perflet_count *perflet_counters_part(const struct perflet_counters *counters,
                                                  size_t index, size_t part)
{
    return index < counters->events && part < counters->places
               ? &counters->parts[index * counters->places + part]
               : NULL;
}

const struct perflet_ratio *perflet_counters_ratio(struct perflet_counters *counters, size_t index,
                                                   size_t part)
{
    bool is_sum = part == PERFLET_ALL_PARTS;
    if (index >= counters->events || (!is_sum && part >= counters->places))
        return NULL;
    struct pfl_count_column column = {&counters->set.specs,
                                      is_sum ? counters->sums : counters->parts + part,
                                      is_sum ? 1 : counters->places};
    return pfl_ratio_find(column, index, &counters->ratio) ? &counters->ratio : NULL;
}

struct perflet_events *perflet_counters_events(struct perflet_counters *counters)
{
    return &counters->set;
}

const char *perflet_counters_notice(const struct perflet_counters *counters, size_t index)
{
    return pfl_notices_get(&counters->set.notices, index);
}
