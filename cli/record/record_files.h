/* The options of `record` that make several files: --overwrite and --switch-output. */
#ifndef CLI_RECORD_RECORD_FILES_H
#define CLI_RECORD_RECORD_FILES_H

#include <perflet/recorder.h>

enum {
    OPTION_OVERWRITE = 440,
    OPTION_KEEP_TIME,
    OPTION_TRIGGER_WAIT,
    OPTION_SWITCH_OUTPUT,
    OPTION_SWITCH_MAX_FILES,
};

// clang-format off
#define RECORD_FILES_OPTIONS \
    {"overwrite", no_argument, NULL, OPTION_OVERWRITE}, \
    {"keep", required_argument, NULL, OPTION_KEEP_TIME}, \
    {"trigger-wait", required_argument, NULL, OPTION_TRIGGER_WAIT}, \
    {"switch-output", optional_argument, NULL, OPTION_SWITCH_OUTPUT}, \
    {"switch-max-files", required_argument, NULL, OPTION_SWITCH_MAX_FILES}
// clang-format on
#define RECORD_FILES_HELP                                                                          \
    "Long runs. With these, SIGUSR2 saves a whole recording as FILE.TIMESTAMP:\n"                  \
    "      --overwrite        keep only the last seconds, in memory; at the end they go to FILE\n" \
    "      --keep SECS        how many (10)\n"                                                     \
    "      --trigger-wait TIME  save them after each wait this long, such as 100ms\n"              \
    "      --switch-output[=WHEN]  start a new file after a time (30s, 5m, 1h) or a size (100M)\n" \
    "      --switch-max-files N  remove all but the last N files that were saved\n"

/* Starts as all zeros. */
struct record_files {
    bool overwrites, is_quiet;
    const char *path;
    size_t most;
    char **saved; /* the last `most` files, oldest first; or the last one */
    size_t count;
};

/* Takes one of these options, and ignores any other. Exits on a mistake. */
void record_files_take(struct record_files *files, struct perflet_recorder_options *options,
                       int option, char *value);

/* After the last option. Exits on a mistake. */
void record_files_complete(struct record_files *files, struct perflet_recorder_options *options);

/*
 * From now on SIGUSR2 makes the recorder save a file, if the options have several. With NULL it
 * does nothing; that must come before the recorder is closed.
 */
void record_files_listen(const struct perflet_recorder_options *options,
                         struct perflet_recorder *recorder);

/* The file that the recording ended in. */
const char *record_files_last(const struct record_files *files);
void record_files_free(struct record_files *files);

#endif
