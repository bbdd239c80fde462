#include "common/advice.h"
#include "common/progress.h"
#include "record/record_options.h"
#include "record/views.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void say_next_step(const char *path)
{
    struct stat status;
    bool is_default = strcmp(path, DEFAULT_RECORDING) == 0;
    const char *quote = path[strcspn(path, " \t\"$&()*;<>?[\\`|")] ? "'" : "";
    if (strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        cli_say("wrote %s (%.1f MB); %s%s%s%s%s", path, (double)status.st_size / 1e6,
                record_next_step, is_default ? "" : " -i ", quote, is_default ? "" : path, quote);
}

/* The usual report shows neither. */
static void say_other_formats(const struct perflet_recorder_options *options)
{
    if (options->branches)
        cli_say("for the branches, give report --format branches");
    if (options->fields & PERF_SAMPLE_ADDR)
        cli_say("for the data addresses, give report --format memory");
}

/* Says those from `*said` on. */
static void say_notices(const struct perflet_recorder *recorder,
                        const struct record_settings *settings, size_t *said)
{
    for (; !settings->quiet && perflet_recorder_notice(recorder, *said); ++*said)
        cli_say_notice(NULL, perflet_recorder_notice(recorder, *said));
}

static void wait_for_end(struct child *child, struct perflet_recorder *recorder, double delay)
{
    if (delay > 0 && child_wait(child, perflet_recorder_fd(recorder), cli_now() + delay)) {
        cli_say("the measurement ended within the --delay, so nothing was sampled");
        return;
    }
    if (delay > 0)
        perflet_recorder_resume(recorder);
    child_wait(child, perflet_recorder_fd(recorder), 0);
}

static int record(struct child *child, const struct record_settings *settings)
{
    struct perflet_error error;
    struct perflet_recorder *recorder;
    if (perflet_recorder_open(&settings->options, &recorder, &error) < 0)
        return child_fail(child, false, &error);
    if (event_choice_apply(&settings->events, &settings->event_options,
                           perflet_recorder_events(recorder), &error) < 0) {
        perflet_recorder_close(recorder);
        return child_fail(child, false, &error);
    }
    record_files_listen(&settings->options, recorder);
    if (perflet_recorder_start(recorder, &error) < 0) {
        record_files_listen(&settings->options, NULL);
        perflet_recorder_close(recorder);
        return child_fail(child, true, &error);
    }
    targets_begin(&settings->targets, child);
    size_t said = 0;
    say_notices(recorder, settings, &said);

    wait_for_end(child, recorder, settings->delay);
    record_files_listen(&settings->options, NULL);
    struct perflet_profile *profile;
    if (!settings->quiet)
        progress_begin("looking up the names in", settings->options.path);
    bool failed = perflet_recorder_finish(recorder, &profile, &error) < 0;
    progress_end();
    say_notices(recorder, settings, &said);
    perflet_recorder_close(recorder);
    if (failed)
        cli_fail(&error);
    int status = child_close(child);
    if (!failed && !settings->quiet) {
        record_show_summary(profile);
        say_next_step(record_files_last(&settings->files));
        say_other_formats(&settings->options);
    }
    perflet_profile_close(profile);
    if (!failed && settings->opens)
        failed = record_show_page(record_files_last(&settings->files), settings->quiet) != 0;
    return failed ? EXIT_FAILURE : status;
}

/* While the recording goes to stdout, the command's output goes to stderr, as with perf. */
static int open_child(struct child *child, const struct record_settings *settings,
                      struct perflet_error *error)
{
    int recording =
        strcmp(settings->options.path, "-") == 0 ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3) : -1;
    if (recording >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        close(STDOUT_FILENO);
    int result = child_open(child, settings->command, error);
    if (recording >= 0) {
        dup2(recording, STDOUT_FILENO);
        close(recording);
    }
    return result;
}

static int run(int argc, char **argv)
{
    struct record_settings settings;
    record_read_options(&record_command, argc, argv, &settings);

    struct perflet_error error;
    struct child child;
    int status = cli_check_directories(settings.options.path) ? 0 : EXIT_FAILURE;
    if (status == 0 && open_child(&child, &settings, &error) < 0)
        status = cli_fail(&error);
    if (status == 0) {
        settings.options.command = child.command;
        settings.options.target = targets_choose(&settings.targets, &child);
        status = record(&child, &settings);
    }
    event_choice_free(&settings.events);
    record_files_free(&settings.files);
    return status;
}

const struct cli_command record_command = {"record", "run a command and record its stacks",
                                           record_help, run};
