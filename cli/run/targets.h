/* The options that say what to measure instead of the command, and for how long. */
#ifndef CLI_RUN_TARGETS_H
#define CLI_RUN_TARGETS_H

#include "run/child.h"

#include <perflet/event.h>

enum {
    OPTION_DURATION = 512,
};

#define TARGETS_LETTERS "p:t:aC:G:"
#define TARGETS_OPTIONS                                                              \
    {"pid", required_argument, NULL, 'p'}, {"tid", required_argument, NULL, 't'},    \
        {"all-cpus", no_argument, NULL, 'a'}, {"cpu", required_argument, NULL, 'C'}, \
        {"cgroup", required_argument, NULL, 'G'},                                    \
    {                                                                                \
        "duration", required_argument, NULL, OPTION_DURATION                         \
    }
#define TARGETS_HELP                                                                    \
    "With one of these, a command only says for how long; without one, Ctrl-C does.\n"  \
    "  -p, --pid PID          a running process, with its present and future threads\n" \
    "  -t, --tid TID          one running thread\n"                                     \
    "  -a, --all-cpus         the whole system\n"                                       \
    "  -C, --cpu LIST         whatever runs on these CPUs, such as 0-3,8\n"             \
    "  -G, --cgroup PATH      the tasks of a cgroup\n"                                  \
    "      --duration SECS    stop after this long\n"

/* Starts as all zeros. */
struct targets {
    struct perflet_target target;
    bool is_given;
    double duration;
};

/* Takes one of these options, and ignores any other. */
void targets_take(struct targets *targets, int option, char *value);

/* Tells the child's wait about the target and the duration, which counts from now. */
void targets_begin(const struct targets *targets, struct child *child);

#endif
