/*
 * What to measure, and where.
 *
 * Events are named as in perf; docs/events.md has the syntax. In short:
 *
 *     cycles:upp   L1-dcache-load-misses   r01c2   cpu/event=0x3c,umask=0/   sched:sched_switch
 *     mem:0x601040/8:w:u   uprobe:/bin/ls:main   kprobe:vfs_read   {instructions,cycles}
 *
 * One name can stand for several events, as with a wildcard or on a hybrid CPU.
 */
#ifndef PERFLET_EVENT_H
#define PERFLET_EVENT_H

#include <perflet/attr.h>

#include <sys/types.h>

struct perflet_command;

enum perflet_target_kind {
    /* The calling thread alone. */
    PERFLET_TARGET_THIS_THREAD,
    /* A process that has yet to exec, from that exec on, with all its threads and children. */
    PERFLET_TARGET_COMMAND,
    /* The thread `pid` alone. */
    PERFLET_TARGET_THREAD,
    /* The threads that process `pid` (0: this one) has, and the threads and children they make. */
    PERFLET_TARGET_PROCESS,
    /* Whatever runs on `cpus`. */
    PERFLET_TARGET_CPUS,
    /* The tasks of `cgroup`, on `cpus`. */
    PERFLET_TARGET_CGROUP,
};

/* Since 0.2. */
enum perflet_target_flag {
    /*
     * For processes: also the descendants that are running already. Without it, a notice says if
     * there are any. The calling process is never taken as a descendant.
     */
    PERFLET_TARGET_TREE = 1 << 0,
    /* For a command or processes: leave out the threads and children that they make later. */
    PERFLET_TARGET_NO_INHERIT = 1 << 1,
};

/* Where events count. Like an options struct it starts with its size; NULL is this thread. */
struct perflet_target {
    size_t size;
    enum perflet_target_kind kind;
    pid_t pid;          /* for a command: perflet_command_pid() */
    const char *cpus;   /* a list such as "0-3,8"; by default all */
    const char *cgroup; /* its directory, or its name below the cgroup mount */
    /* Since 0.2. Further processes or threads, besides `pid`. */
    const pid_t *more_pids;
    size_t more_pid_count;
    /* For a command, optional. A sampler takes the CPU time from it, and must be closed first. */
    const struct perflet_command *command;
    uint64_t flags; /* enum perflet_target_flag */
};

enum perflet_event_flag {
    /* Fail instead of giving anything up. */
    PERFLET_EVENT_STRICT = 1 << 0,
    /* Since 0.2. Where cycles cannot be sampled, a sampler takes cpu-clock, with a notice. */
    PERFLET_EVENT_CLOCK_FOR_CYCLES = 1 << 1,
};

/* How names become attributes. */
struct perflet_event_options {
    size_t size;
    uint32_t flags;      /* enum perflet_event_flag */
    const char *sysfs;   /* the directory of PMUs; /sys/bus/event_source/devices */
    const char *tracefs; /* /sys/kernel/tracing, or its place in debugfs */
    /*
     * Is asked about a name that perflet does not know, with `attr` all zeros. It returns true
     * after filling that in, which is also the way to pass a raw attr.
     */
    bool (*resolve)(const char *name, union perflet_attr *attr, void *context);
    /* Has the last word on each event's attributes. It may be called again for the same event. */
    void (*adjust)(const char *name, union perflet_attr *attr, void *context);
    void *context;
};

/* An event as it was parsed, opened or recorded. */
struct perflet_event {
    const char *name;
    const char *unit; /* of a count times `scale`: such as "ns" or "Joules"; "" for occurrences */
    const struct perf_event_attr *attr;
    const uint64_t *ids; /* the kernel's id of each descriptor behind the event */
    size_t id_count;
    double scale;
    size_t leader;      /* the index of its group's first event; its own if it stands alone */
    const char *cpus;   /* the only CPUs that have it, or NULL */
    const char *system; /* these two for a tracepoint: its subsystem, and its format file */
    const char *format;
};

/* A list of events. Counters and samplers each own an open one. */
struct perflet_events;

/* Parses names without opening anything. The caller closes the result. */
PERFLET_API int perflet_events_parse(const char *names, const struct perflet_event_options *options,
                                     struct perflet_events **events, struct perflet_error *error);
PERFLET_API void perflet_events_close(struct perflet_events *events);

/* The event at `index`, or NULL past the last. It lives as long as the list. */
PERFLET_API const struct perflet_event *perflet_events_get(const struct perflet_events *events,
                                                           size_t index);

enum perflet_event_kind {
    PERFLET_EVENT_HARDWARE,
    PERFLET_EVENT_CACHE,
    PERFLET_EVENT_SOFTWARE,
    PERFLET_EVENT_PMU,
    PERFLET_EVENT_TRACEPOINT,
};

/* Calls `visit` with each name that is known here, whether it opens or not. */
PERFLET_API int perflet_event_names(const struct perflet_event_options *options,
                                    void (*visit)(const char *name, enum perflet_event_kind kind,
                                                  void *context),
                                    void *context, struct perflet_error *error);

/*
 * Stores kernel.perf_event_paranoid, the setting that limits users without CAP_PERFMON: at 2 they
 * measure their own user-space code, at 1 also its time in the kernel, at 0 whole CPUs, and at 3
 * or more nothing.
 */
PERFLET_API int perflet_paranoid_level(int *level, struct perflet_error *error);

#endif
