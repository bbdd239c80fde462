/* The command line of `stat`. */
#ifndef CLI_STAT_STAT_OPTIONS_H
#define CLI_STAT_STAT_OPTIONS_H

#include "common/cli.h"
#include "common/event_choice.h"
#include "run/targets.h"
#include "stat/results.h"

struct stat_settings {
    struct targets targets;
    struct event_choice events;
    struct style style;
    char **command;
    const char *before, *after; /* shell lines for each run, or NULL */
    uint64_t runs, most_intervals;
    double interval, delay;
    unsigned detail;
    bool counts_nothing, syncs, per_thread, per_cpu, adds_topdown;

    const char *output;
    int output_fd; /* 0 if none was given */
    bool appends;
    char title[256];
};

extern const char stat_help[];

/* Exits on a mistake. The caller frees `events`. */
void stat_read_options(const struct cli_command *command, int argc, char **argv,
                       struct stat_settings *settings);

/* Makes the whole system the target, as -a does. */
void stat_choose_system(struct stat_settings *settings);

#endif
