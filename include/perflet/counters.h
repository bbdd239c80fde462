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

enum perflet_counters_flag {
    /* An event that this machine lacks is no failure; its count says so. */
    PERFLET_COUNTERS_SKIP_UNSUPPORTED = 1 << 0,
};

struct perflet_counters_options {
    size_t size;
    const struct perflet_target *target;
    const struct perflet_event_options *event_options;
    uint32_t flags; /* enum perflet_counters_flag */
};

enum perflet_count_flag {
    /* The event shared the hardware with others, so `value` is an estimate. */
    PERFLET_COUNT_SCALED = 1 << 0,
    /* The event never ran. `value` is 0, which says nothing about the program. */
    PERFLET_COUNT_NEVER_SCHEDULED = 1 << 1,
    /* What happened in the kernel is left out. */
    PERFLET_COUNT_USER_ONLY = 1 << 2,
    /* `value` is 0 because of that alone: this event happens only in the kernel. */
    PERFLET_COUNT_EXCLUDED = 1 << 3,
    /* The event is not open, here or at all. It is NEVER_SCHEDULED too. */
    PERFLET_COUNT_UNSUPPORTED = 1 << 4,
    /* It was read from the processor, without a system call. */
    PERFLET_COUNT_READ_DIRECTLY = 1 << 5,
    /* Since 0.2. It is UNSUPPORTED because its PMU serves a socket, so it needs a target of CPUs.
     */
    PERFLET_COUNT_NEEDS_CPUS = 1 << 6,
};

struct perflet_count {
    const struct perflet_event *event;
    uint64_t value;        /* scaled up to the whole time enabled */
    uint64_t raw;          /* as counted */
    uint64_t time_enabled; /* ns */
    uint64_t time_running; /* ns */
    uint32_t flags;        /* enum perflet_count_flag */
    pid_t tid;             /* of a part; -1 in a sum, and for whole CPUs */
    int cpu;               /* likewise */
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

/*
 * Updates every count, each group at one instant. It does not allocate. A thread that reads its own
 * hardware counters does so without a system call, where the kernel allows that.
 */
PERFLET_API int perflet_counters_read(struct perflet_counters *counters,
                                      struct perflet_error *error);

/* Reads, and makes the next read count from that same instant, so that intervals miss nothing. */
PERFLET_API int perflet_counters_lap(struct perflet_counters *counters,
                                     struct perflet_error *error);

/* The count of the event at `index` as of the last read, or NULL past the last event. */
PERFLET_API const struct perflet_count *
perflet_counters_get(const struct perflet_counters *counters, size_t index);

/*
 * The share of one thread or CPU in that count, or NULL past the last. A thread's share includes
 * the threads and children that it made after the counters were opened.
 */
PERFLET_API const struct perflet_count *
perflet_counters_part(const struct perflet_counters *counters, size_t index, size_t part);

struct perflet_ratio {
    const char *name; /* such as "insn per cycle", "of all branches" or "backend bound"; static */
    double value;
    double base;   /* the divisor, and so the weight for a mean of several */
    bool is_share; /* of a whole that is 1 */
};

#define PERFLET_ALL_PARTS SIZE_MAX

/*
 * Since 0.2. A count's ratio to others of the same core type and privilege levels, as of the last
 * read: instructions to cycles, misses to accesses, and for the events of "topdown" the four shares
 * of the pipeline's slots. `part` is as above, or PERFLET_ALL_PARTS. NULL if there is no such
 * ratio. It lasts until the next call.
 */
PERFLET_API const struct perflet_ratio *perflet_counters_ratio(struct perflet_counters *counters,
                                                               size_t index, size_t part);

/* For <perflet/control.h>. They belong to the counters. */
PERFLET_API struct perflet_events *perflet_counters_events(struct perflet_counters *counters);

/* The notice at `index`, or NULL past the last. It lives as long as the counters. */
PERFLET_API const char *perflet_counters_notice(const struct perflet_counters *counters,
                                                size_t index);

#endif
