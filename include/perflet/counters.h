/*
 * Counting events.
 *
 *     perflet_counters_open("{task-clock,page-faults}", NULL, &counters, &error);
 *     perflet_counters_start(counters);
 *     work();
 *     perflet_counters_stop(counters);
 *     perflet_counters_read(counters, &error);
 *     printf("%" PRIu64 "\n", perflet_counters_get(counters, 1)->value);
 */
#ifndef PERFLET_COUNTERS_H
#define PERFLET_COUNTERS_H

#include <perflet/event.h>

struct perflet_counters;

struct perflet_counters_options {
    size_t size;
    const struct perflet_target *target;
};

enum perflet_count_flag {
    /* The event shared the hardware with others, so `value` is an estimate. */
    PERFLET_COUNT_SCALED = 1 << 0,
    /* The event never ran. `value` is 0, which says nothing about the program. */
    PERFLET_COUNT_NEVER_SCHEDULED = 1 << 1,
    /* What happened in the kernel is left out. */
    PERFLET_COUNT_USER_ONLY = 1 << 2,
};

struct perflet_count {
    const struct perflet_event *event;
    uint64_t value;        /* scaled up to the whole time enabled */
    uint64_t raw;          /* as counted */
    uint64_t time_enabled; /* ns */
    uint64_t time_running; /* ns */
    uint32_t flags;        /* enum perflet_count_flag */
};

/* Opens the events, stopped. Those of a command start by themselves at its exec. */
PERFLET_API int perflet_counters_open(const char *events,
                                      const struct perflet_counters_options *options,
                                      struct perflet_counters **counters,
                                      struct perflet_error *error);
PERFLET_API void perflet_counters_close(struct perflet_counters *counters);

PERFLET_API int perflet_counters_start(struct perflet_counters *counters);
PERFLET_API int perflet_counters_stop(struct perflet_counters *counters);

/* Makes later reads count from now: values and times both return to zero. */
PERFLET_API int perflet_counters_reset(struct perflet_counters *counters);

/* Updates every count, each group at one instant. It does not allocate. */
PERFLET_API int perflet_counters_read(struct perflet_counters *counters,
                                      struct perflet_error *error);

/* The count of the event at `index` as of the last read, or NULL past the last event. */
PERFLET_API const struct perflet_count *
perflet_counters_get(const struct perflet_counters *counters, size_t index);

/* The notice at `index`, or NULL past the last. It lives as long as the counters. */
PERFLET_API const char *perflet_counters_notice(const struct perflet_counters *counters,
                                                size_t index);

#endif
