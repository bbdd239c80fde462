/* The command line of `record`. */
#ifndef CLI_RECORD_RECORD_OPTIONS_H
#define CLI_RECORD_RECORD_OPTIONS_H

#include "common/cli.h"
#include "common/event_choice.h"
#include "record/record_files.h"
#include "run/targets.h"

#include <perflet/recorder.h>

#define DEFAULT_RECORDING "perf.data"

/* `options` points into the rest, so it must not move. */
struct record_settings {
    struct perflet_recorder_options options;
    struct perflet_event_options event_options;
    struct event_choice events;
    struct targets targets;
    struct record_files files;
    char **command;
    double delay;
    bool quiet, opens, counts_threads, omits_kernel_chains;
};

extern const char record_help[];

/* Exits on a mistake. The caller frees `events` and `files`. */
void record_read_options(const struct cli_command *command, int argc, char **argv,
                         struct record_settings *settings);

/* The values of --call-graph, -m and -F, which `top` takes too. These exit on a mistake. */
void record_parse_call_graph(const char *given, struct perflet_recorder_options *options);
uint64_t record_parse_ring_size(char *text);
uint64_t record_parse_frequency(char *text);

#endif
