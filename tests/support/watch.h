/* Measures a recorder apart from the command that it runs, without coming between them. */
#ifndef TESTS_SUPPORT_WATCH_H
#define TESTS_SUPPORT_WATCH_H

#include "process.h"

struct watched {
    struct process recorder;
    double cpu_seconds; /* the recorder's own, in all */
    double cpu_while_recording;
    double command_seconds; /* from its exec to its exit */
    long peak_kib;          /* the recorder's memory until then */
};

/* Runs `recorder` and `command` as one command line. The command must last a while. */
struct watched watch(const struct launch *launch, const char *const *recorder,
                     const char *const *command);

#endif
