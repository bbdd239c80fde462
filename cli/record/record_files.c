#include "record/record_files.h"

#include "common/cli.h"
#include "common/times.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_KEEP UINT64_C(10000000000)

enum {
    SHORTEST_SWITCH_MS = 100,
    SMALLEST_SWITCH = 1 << 10,
};

/* In bytes; or 0 unless it is a positive number with a unit of size. */
static uint64_t read_size(const char *text)
{
    char *unit;
    double number = strtod(text, &unit);
    return number > 0 && number < INT32_MAX ? (uint64_t)(number * (double)cli_size_unit(unit)) : 0;
}

/* As in perf, m is minutes and M is megabytes. */
static void take_switch(struct perflet_recorder_options *options, const char *when)
{
    if (strcasecmp(when, "signal") == 0) {
        options->switch_time = options->switch_time ?: UINT64_MAX;
        return;
    }
    char last = *when ? when[strlen(when) - 1] : '\0';
    uint64_t time = last == 'M' ? 0 : cli_read_nanoseconds(when, 0);
    uint64_t size = time ? 0 : read_size(when);
    if (time >= SHORTEST_SWITCH_MS * UINT64_C(1000000))
        options->switch_time = time;
    else if (size >= SMALLEST_SWITCH)
        options->switch_size = size;
    else
        cli_usage(
            "--switch-output takes signal, a time from 100ms on (30s, 5m, 1h), or a size from "
            "1K on (100M, 2G); not '%s'",
            when);
}

void record_files_take(struct record_files *files, struct perflet_recorder_options *options,
                       int option, char *value)
{
    files->overwrites |= option == OPTION_OVERWRITE;
    files->is_quiet |= option == 'q';
    if (option == OPTION_KEEP_TIME && !(options->keep_time = cli_read_nanoseconds(value, 1)))
        cli_usage("--keep takes a number of seconds, or a time such as 500ms or 2m; not '%s'",
                  value);
    if (option == OPTION_TRIGGER_WAIT)
        options->trigger_wait = cli_duration("--trigger-wait", value);
    if (option == OPTION_SWITCH_OUTPUT)
        take_switch(options, value ? cli_trim(value) : "signal");
    if (option == OPTION_SWITCH_MAX_FILES)
        files->most = (size_t)cli_number("--switch-max-files", value, 1000, INT32_MAX);
}

/* The recorder calls this for one file at a time. A flight recorder's last file removes none. */
static void note_file(const char *path, const char *reason, void *context)
{
    struct record_files *files = context;
    if (strcmp(path, files->path) == 0)
        return;
    if (!files->is_quiet)
        cli_say("saved %s%s%s", path, reason ? ": " : "", reason ? reason : "");
    files->saved = cli_need(reallocarray(files->saved, files->count + 1, sizeof *files->saved));
    files->saved[files->count++] = cli_need(strdup(path));
    if (files->count > (files->most ? files->most : 1)) {
        if (files->most && unlink(files->saved[0]) < 0 && errno != ENOENT)
            cli_say("cannot remove %s: %s", files->saved[0], strerror(errno));
        free(files->saved[0]);
        memmove(files->saved, files->saved + 1, --files->count * sizeof *files->saved);
    }
}

void record_files_complete(struct record_files *files, struct perflet_recorder_options *options)
{
    if (!files->overwrites && (options->keep_time || options->trigger_wait))
        cli_usage("%s goes with --overwrite", options->keep_time ? "--keep" : "--trigger-wait");
    if (files->overwrites && !options->keep_time)
        options->keep_time = DEFAULT_KEEP;
    bool has_several = options->keep_time || options->switch_time || options->switch_size;
    if (files->most && !has_several)
        cli_usage("--switch-max-files goes with --switch-output or --overwrite");
    if (options->trigger_wait > options->keep_time / 4 * 3)
        cli_usage("a wait of --trigger-wait would not fit into what is kept; give a longer --keep");
    options->flags |=
        options->trigger_wait ? PERFLET_RECORDER_OFF_CPU | PERFLET_RECORDER_WAKERS : 0;
    options->saved = has_several ? note_file : NULL;
    options->context = files;
    files->path = options->path;
}

static struct perflet_recorder *volatile listener;

static void request_file(int signal)
{
    (void)signal;
    if (listener)
        perflet_recorder_save(listener); // NOLINT(bugprone-signal-handler,cert-sig30-c)
}

void record_files_listen(const struct perflet_recorder_options *options,
                         struct perflet_recorder *recorder)
{
    listener = recorder;
    if (options->saved)
        sigaction(SIGUSR2, &(struct sigaction){.sa_handler = request_file, .sa_flags = SA_RESTART},
                  NULL);
}

const char *record_files_last(const struct record_files *files)
{
    return files->count && !files->overwrites ? files->saved[files->count - 1] : files->path;
}

void record_files_free(struct record_files *files)
{
    while (files->count)
        free(files->saved[--files->count]);
    free(files->saved);
}
