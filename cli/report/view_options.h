/* What the commands that show a recording share: their filters, reading it, and their output. */
#ifndef CLI_REPORT_VIEW_OPTIONS_H
#define CLI_REPORT_VIEW_OPTIONS_H

#include "common/cli.h"
#include "fleet/store_options.h"

#include <perflet/analysis.h>

#define USUAL_LEAST_PERCENT 0.5

enum {
    OPTION_EVENT = 600,
    OPTION_TIME,
    OPTION_MIN_WAIT,
    OPTION_PID,
    OPTION_TID,
    OPTION_SPAN,
    OPTION_COMM,
    OPTION_FOCUS,
    OPTION_IGNORE,
    OPTION_PERCENT_LIMIT,
    OPTION_NO_INLINE,
    OPTION_EXACT,
    OPTION_FRAMES,
    OPTION_DEBUG_DIR,
    OPTION_SYMFS,
    OPTION_SOURCE_DIR,
    OPTION_FORMAT,
    OPTION_DSOS,
    OPTION_SYMBOLS,
    OPTION_SORT,
    OPTION_CHILDREN,
    OPTION_NO_CHILDREN,
};

// clang-format off
/* Those that make sense for a live profile too. */
#define FILTER_OPTIONS \
    {"comm", required_argument, NULL, OPTION_COMM}, \
    {"comms", required_argument, NULL, OPTION_COMM}, \
    {"dsos", required_argument, NULL, OPTION_DSOS}, \
    {"symbols", required_argument, NULL, OPTION_SYMBOLS}, \
    {"focus", required_argument, NULL, OPTION_FOCUS}, \
    {"ignore", required_argument, NULL, OPTION_IGNORE}, \
    {"percent-limit", required_argument, NULL, OPTION_PERCENT_LIMIT}, \
    {"no-inline", no_argument, NULL, OPTION_NO_INLINE}, \
    {"exact", no_argument, NULL, OPTION_EXACT}, \
    {"frames", required_argument, NULL, OPTION_FRAMES}, \
    {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR}
#define TABLE_OPTIONS \
    {"sort", required_argument, NULL, OPTION_SORT}, \
    {"children", no_argument, NULL, OPTION_CHILDREN}, \
    {"no-children", no_argument, NULL, OPTION_NO_CHILDREN}
#define VIEWING_OPTIONS \
    FILTER_OPTIONS, \
    {"output", required_argument, NULL, 'o'}, \
    {"event", required_argument, NULL, OPTION_EVENT}, \
    {"time", required_argument, NULL, OPTION_TIME}, \
    {"min-wait", required_argument, NULL, OPTION_MIN_WAIT}, \
    {"pid", required_argument, NULL, OPTION_PID}, \
    {"tid", required_argument, NULL, OPTION_TID}, \
    {"span", required_argument, NULL, OPTION_SPAN}, \
    {"symfs", required_argument, NULL, OPTION_SYMFS}, \
    STORE_OPTIONS, \
    {"help", no_argument, NULL, 'h'}
// clang-format on

#define TABLE_HELP                                                                                 \
    "  -s, --sort KEYS        a row for each combination of pid, tid, comm, cmdline, cpu, dso,\n"  \
    "                         sym, srcline, srcfile and span; self (the default) or total: their " \
    "order\n"                                                                                      \
    "      --no-children      no totals, and only rows with own samples; --children: by total\n"
#define FILTER_HELP                                                                            \
    "      --comm LIST        only threads with these names\n"                                 \
    "      --dsos LIST        only samples in the own code of these binaries\n"                \
    "      --symbols LIST     only samples in the own code of these functions\n"               \
    "      --focus TEXT       only stacks with a function that has this text or matches this " \
    "regex\n"                                                                                  \
    "      --ignore TEXT      only stacks without such a function\n"                           \
    "      --frames WHICH     with Python, Java or JavaScript: language, all or native\n"      \
    "      --no-inline        leave out inlined frames\n"                                      \
    "      --exact            cut off the inferred parts of stacks\n"                          \
    "      --debug-dir DIRS   look here too for separate debug files; colons separate\n"
#define VIEWING_HELP                                                                               \
    "Which samples, and with which names:\n"                                                       \
    "      --event NAME       one of several events; also off-cpu, waker, or wall for on and off " \
    "together\n"                                                                                   \
    "      --time FROM,TO     seconds since the recording began; either may be left out\n"         \
    "                         or a part of it: 0%-10%, or 10%/2 for the second tenth\n"            \
    "      --span LIST        only what ran inside these spans, which the program marks\n"         \
    "      --min-wait TIME    only waits at least this long, such as 10ms\n"                       \
    "      --pid LIST         only these processes\n"                                              \
    "      --tid LIST         only these threads\n" FILTER_HELP                                    \
    "      --symfs DIR        look for the recorded machine's files under this directory\n"        \
    "\n" STORE_HELP

struct viewing {
    const char *input, *output;
    const char *time_range; /* or NULL */
    struct store_choice store;
    struct perflet_profile_options profile;
    struct perflet_report_options report;
    enum perflet_analysis analysis; /* instead of the format, if `is_analysis` */
    bool is_analysis, format_given, limit_given;
};

struct viewing viewing_defaults(void);
void viewing_free(struct viewing *viewing);

/* Takes one of these options, or -i, --format or --source-dir, and ignores any other. */
void viewing_take(struct viewing *viewing, int option, char *value);

/* Chooses the format, unless one was given, by the ending of the output's name. */
void viewing_guess_format(struct viewing *viewing);

/* Sets the input: that of -i, or the one word that is left, or the usual recording or store. */
void viewing_choose_input(struct viewing *viewing, int argc, char **argv);

/* Reads a recording or a store. Says why, and returns NULL, if it cannot. */
struct perflet_profile *viewing_read(const struct viewing *viewing, const char *path);

/* Says why the options do not suit the profile, and returns the exit status for that. */
int viewing_refuse(const struct perflet_error *error);

/* Opens the output and adapts the options to it. Says why, and returns NULL, if it cannot. */
FILE *viewing_begin_output(struct viewing *viewing);

/* `result` and `error` are those of the writing. Returns the exit status. */
int viewing_end_output(FILE *stream, int result, const struct perflet_error *error);

/* Checks the options, and only then opens the output and writes. Returns the exit status. */
int viewing_write(struct viewing *viewing, struct perflet_profile *profile);

/* For the `notice` of a report's options, in a command with one profile. It says each once. */
void viewing_say_notice(const struct perflet_profile *profile, const char *text, void *unused);

/* Reads the input, writes the report and says the notices. Returns the exit status. */
int viewing_run(struct viewing *viewing);

#endif
