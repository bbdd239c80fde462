#include "common/advice.h"
#include "stat/stat_options.h"
#include "stat/uncounted.h"

#include <perflet/vendor.h>

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* All runs of one command line. */
struct counting {
    struct stat_settings settings;
    struct results results;
    FILE *out;
    bool must_stop;

    struct child child;                /* these two are of the present run */
    struct perflet_counters *counters; /* NULL with -n */
    double counted;                    /* seconds of CPU time that its counters cover */
};

/* A time that stat measures itself keeps its place in the list as an event that counts nothing. */
static bool resolve_event(const char *name, union perflet_attr *attr, void *context)
{
    if (results_time_named(name) == NO_TIME)
        return perflet_vendor_event_resolve(name, attr, context);
    attr->known.type = PERF_TYPE_SOFTWARE;
    attr->known.config = PERF_COUNT_SW_DUMMY;
    attr->known.exclude_kernel = 1;
    return true;
}

static int open_on(struct counting *counting, const struct perflet_target *target,
                   struct perflet_error *error)
{
    struct stat_settings *settings = &counting->settings;
    struct perflet_event_options event_options = {.size = sizeof event_options,
                                                  .resolve = resolve_event,
                                                  .adjust = event_choice_adjust,
                                                  .context = &settings->events};
    struct perflet_counters_options options = {sizeof options, target, &event_options,
                                               PERFLET_COUNTERS_SKIP_UNSUPPORTED};
    perflet_counters_close(counting->counters);
    int result =
        perflet_counters_open(settings->events.names, &options, &counting->counters, error);
    return result < 0 ? result
                      : event_choice_apply(&settings->events, &event_options,
                                           perflet_counters_events(counting->counters), error);
}

static bool has_only_uncore_events(const struct perflet_counters *counters)
{
    bool has_any = false;
    const struct perflet_count *count;
    for (size_t i = 0; (count = perflet_counters_get(counters, i)); i++) {
        if (count->flags & PERFLET_COUNT_NEEDS_CPUS)
            has_any = true;
        else if (results_time_named(count->event->name) != DURATION_TIME)
            return false;
    }
    return has_any;
}

static int open_counters(struct counting *counting, struct perflet_error *error)
{
    struct targets *targets = &counting->settings.targets;
    int result = open_on(counting, targets_choose(targets, &counting->child), error);
    if (result == 0 && !targets->is_given && has_only_uncore_events(counting->counters)) {
        cli_say("counting the whole system while the command runs: these events cannot follow it");
        stat_choose_system(&counting->settings);
        result = open_on(counting, &targets->target, error);
    }
    if (result < 0)
        return result;
    for (size_t i = 0; !counting->results.rows && perflet_counters_notice(counting->counters, i);
         i++)
        cli_say_notice(NULL, perflet_counters_notice(counting->counters, i));
    results_prepare(&counting->results, counting->counters);
    return 0;
}

/* The counters run from the start, and what they count during the delay is dropped. */
static void wait_for_delay(struct counting *counting, double until)
{
    bool is_over = child_wait(&counting->child, -1, until);
    if (is_over)
        cli_say("the measurement ended within the --delay, so nothing was counted");
    if (is_over && counting->counters)
        perflet_counters_stop(counting->counters);
    if (counting->counters)
        perflet_counters_reset(counting->counters);
}

static int read_counters(struct counting *counting, bool is_over, struct perflet_error *error)
{
    if (!counting->counters)
        return 0;
    if (is_over)
        perflet_counters_stop(counting->counters);
    return counting->settings.interval > 0 ? perflet_counters_lap(counting->counters, error)
                                           : perflet_counters_read(counting->counters, error);
}

/* Counts until the measurement is over. Intervals are printed here; totals stay in the results. */
static int count(struct counting *counting, double started)
{
    const struct stat_settings *settings = &counting->settings;
    struct child *child = &counting->child;
    struct perflet_error error;
    double last = started;
    bool is_over = false;
    for (uint64_t lap = 1; !is_over; lap++) {
        double next = settings->interval > 0 ? started + settings->interval * (double)lap : 0;
        bool is_last = lap == settings->most_intervals;
        if (is_last && (child->deadline == 0 || next < child->deadline))
            child->deadline = next;
        is_over = child->is_over || child_wait(child, -1, is_last ? 0 : next);
        double now = cli_now();
        if (read_counters(counting, is_over, &error) < 0)
            return cli_fail(&error);
        results_add(&counting->results, counting->counters, now - last);
        counting->counted += counted_seconds(counting->counters);
        last = now;
        if (settings->interval > 0) {
            results_print(&counting->results, &settings->style, now - started, counting->out);
            results_clear(&counting->results);
            is_over |= ferror(counting->out) != 0;
        }
    }
    return EXIT_SUCCESS;
}

/* Returns the exit status. */
static int measure(struct counting *counting)
{
    const struct stat_settings *settings = &counting->settings;
    struct child *child = &counting->child;
    struct perflet_error error;
    if (child_open(child, settings->command, &error) < 0)
        return cli_fail(&error);
    if (!settings->counts_nothing && open_counters(counting, &error) < 0)
        return child_fail(child, false, &error);

    double started = cli_now();
    if (settings->targets.is_given)
        perflet_counters_start(counting->counters);
    if (child->command && perflet_command_start(child->command, &error) < 0)
        return child_fail(child, true, &error);
    targets_begin(&settings->targets, child);
    if (settings->delay > 0) {
        wait_for_delay(counting, started + settings->delay);
        started = cli_now();
    }
    int failure = count(counting, started);
    int status = child_close(child);
    counting->must_stop = failure || child->interruption;
    return failure ? failure : status;
}

/* False, after saying why, if there is a line and it fails. */
static bool run_shell_line(const char *option, const char *line)
{
    pid_t pid;
    int status = -1;
    char *words[] = {"sh", "-c", (char *)line, NULL};
    if (!line)
        return true;
    sighandler_t first = signal(SIGCHLD, SIG_DFL); /* if it is ignored, the status is lost */
    if (posix_spawn(&pid, "/bin/sh", NULL, NULL, words, environ) == 0)
        waitpid(pid, &status, 0);
    signal(SIGCHLD, first);
    if (status)
        cli_say("the line of %s failed: %s", option, line);
    return status == 0;
}

static double seconds_between(struct timeval from, struct timeval to)
{
    return (double)(to.tv_sec - from.tv_sec) + (double)(to.tv_usec - from.tv_usec) / 1e6;
}

static int run_once(struct counting *counting)
{
    const struct stat_settings *settings = &counting->settings;
    counting->must_stop = true;
    if (!run_shell_line("--pre", settings->before))
        return EXIT_FAILURE;
    if (settings->syncs)
        sync();

    struct rusage before;
    struct rusage after;
    double earlier_runs = counting->results.elapsed.count;
    counting->counted = 0;
    getrusage(RUSAGE_CHILDREN, &before);
    int status = measure(counting);
    getrusage(RUSAGE_CHILDREN, &after);
    perflet_counters_close(counting->counters);
    counting->counters = NULL;

    /* The kernel tells these times only for all of a command's life. */
    if (!settings->targets.is_given && settings->delay == 0 &&
        counting->results.elapsed.count > earlier_runs) {
        double user = seconds_between(before.ru_utime, after.ru_utime);
        double system = seconds_between(before.ru_stime, after.ru_stime);
        results_add_cpu_times(&counting->results, user, system);
        if (earlier_runs == 0 && !counting->child.was_ended)
            say_if_uncounted(counting->child.name, counting->counted, user, system);
    }
    if (counting->must_stop || run_shell_line("--post", settings->after))
        return status;
    counting->must_stop = true;
    return EXIT_FAILURE;
}

static FILE *open_output(const struct stat_settings *settings)
{
    if (!settings->output_fd)
        return (settings->appends ? cli_append_output : cli_open_output)(settings->output);
    int fd = fcntl(settings->output_fd, F_DUPFD_CLOEXEC, 0);
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "w");
    if (!stream)
        cli_say("cannot write to the descriptor %d: %s", settings->output_fd, strerror(errno));
    return stream;
}

static int run(int argc, char **argv)
{
    struct counting counting = {0};
    struct stat_settings *settings = &counting.settings;
    stat_read_options(&stat_command, argc, argv, settings);
    counting.results.by_part = settings->per_thread || settings->per_cpu;
    counting.out = open_output(settings);

    int status = counting.out ? EXIT_SUCCESS : EXIT_FAILURE;
    for (uint64_t i = 0; counting.out && !counting.must_stop && i < settings->runs; i++) {
        int latest = run_once(&counting);
        status = latest ? latest : status;
    }
    if (counting.results.elapsed.count > 0)
        results_print(&counting.results, &settings->style, 0, counting.out);
    results_say_if_starved(&counting.results);
    results_free(&counting.results);
    event_choice_free(&settings->events);
    return counting.out && cli_finish(counting.out) ? EXIT_FAILURE : status;
}

const struct cli_command stat_command = {
    "stat", "count events in a command, a process or the system", stat_help, run};
