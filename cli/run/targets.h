/* The options that say what to measure instead of the command, and for how long. */
#ifndef CLI_RUN_TARGETS_H
#define CLI_RUN_TARGETS_H

#include "run/child.h"

#include <perflet/event.h>

enum {
    OPTION_DURATION = 512,
    OPTION_TREE,
    MOST_TARGET_PIDS = 1024,
};

#define TARGETS_LETTERS "p:t:aC:G:i"
#define TARGETS_OPTIONS                                                                   \
    {"pid", required_argument, NULL, 'p'}, {"tid", required_argument, NULL, 't'},         \
        {"tree", no_argument, NULL, OPTION_TREE}, {"no-inherit", no_argument, NULL, 'i'}, \
        {"all-cpus", no_argument, NULL, 'a'}, {"cpu", required_argument, NULL, 'C'},      \
        {"cgroup", required_argument, NULL, 'G'},                                         \
    {                                                                                     \
        "duration", required_argument, NULL, OPTION_DURATION                              \
    }
#define TARGETS_HELP                                                                       \
    "With one of these, a command only says for how long; without one, Ctrl-C does.\n"     \
    "  -p, --pid PID,...      running processes, with their threads and future children\n" \
    "      --tree             with -p: also the descendants that are running already\n"    \
    "  -t, --tid TID,...      running threads\n"                                           \
    "  -a, --all-cpus         the whole system\n"                                          \
    "  -C, --cpu LIST         whatever runs on these CPUs, such as 0-3,8\n"                \
    "  -G, --cgroup PATH      the tasks of a cgroup\n"                                     \
    "  -i, --no-inherit       leave out the threads and children that are made later\n"    \
    "      --duration SECS    stop after this long\n"

/* Starts as all zeros, and does not move. */
struct targets {
    struct perflet_target target;
    bool is_given; /* else the command is the target */
    double duration;
    pid_t pids[MOST_TARGET_PIDS];
    size_t pid_count;
};

/* Takes one of these options, and ignores any other. */
void targets_take(struct targets *targets, int option, char *value);

/* What to measure: what the options gave, or else the child's command. Exits if they conflict. */
const struct perflet_target *targets_choose(struct targets *targets, struct child *child);

/* Names what the options gave, as in "processes 7, 8 and their descendants". */
void targets_describe(const struct targets *targets, char *text, size_t size);

/* Tells the child's wait about the target and the duration, which counts from now. */
void targets_begin(const struct targets *targets, struct child *child);

#endif
