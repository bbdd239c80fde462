/*
 * What to measure, and where.
 *
 * Events are named as in perf: a list such as "task-clock,page-faults:u", in which braces make a
 * group that the kernel schedules and reads as one. Letter case and spaces do not matter.
 */
#ifndef PERFLET_EVENT_H
#define PERFLET_EVENT_H

#include <perflet/base.h>

#include <linux/perf_event.h>
#include <sys/types.h>

enum perflet_target_kind {
    /* The calling thread alone. */
    PERFLET_TARGET_THIS_THREAD,
    /* A process that has yet to exec, from that exec on, with all its threads and children. */
    PERFLET_TARGET_COMMAND,
};

/* Where events count. Like an options struct it starts with its size; NULL is this thread. */
struct perflet_target {
    size_t size;
    enum perflet_target_kind kind;
    pid_t pid; /* for a command: perflet_command_pid() */
};

/* An event as it was opened or recorded. */
struct perflet_event {
    const char *name;
    const char *unit; /* of counts and periods: "ns", or "" for plain occurrences */
    const struct perf_event_attr *attr;
    const uint64_t *ids; /* the kernel's id of each descriptor behind the event */
    size_t id_count;
};

/*
 * Stores kernel.perf_event_paranoid, the setting that limits users without CAP_PERFMON: at 2 they
 * measure their own user-space code, at 1 also its time in the kernel, at 0 whole CPUs, and at 3
 * or more nothing.
 */
PERFLET_API int perflet_paranoid_level(int *level, struct perflet_error *error);

#endif
