#include "common/cli.h"
#include "run/targets.h"
#include "run/vendor.h"
#include "stat/results.h"

#include <stdlib.h>
#include <string.h>

#define USUAL_EVENTS \
    "context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"
#define CACHE_EVENTS "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses"

enum {
    OPTION_PER_THREAD = 256,
};

static const char help[] =
    "Usage: perflet stat [OPTIONS] [--] [COMMAND...]\n"
    "\n"
    "Runs a command and counts events in it, with its threads and children. Exits with the\n"
    "command's status.\n"
    "\n"
    "  -e, --event EVENTS     what to count; see 'perflet list'\n"
    "  -d, --detailed         add cache events\n"
    "  -r, --repeat N         run N times, and give the mean with its standard error\n"
    "  -I, --interval-print MS  print the counts of each interval\n"
    "      --per-thread       a line for each thread of -p\n"
    "  -A, --per-cpu          a line for each CPU of -a, -C or -G\n"
    "  -x, --field-separator SEP  print what 'perf stat -x' prints\n"
    "  -j, --json             print what 'perf stat -j' prints\n"
    "  -o, --output FILE      write here instead of to stdout\n"
    "\n" TARGETS_HELP "\n"
    "Example:\n"
    "  perflet stat -r 5 -e '{instructions,cycles},page-faults' -- ./program\n";

struct stat_settings {
    struct targets targets;
    struct style style;
    const char *events, *output;
    char **command;
    uint64_t runs;
    double interval;
    bool detailed, per_thread, per_cpu;
    char title[256];
};

static void take_option(struct stat_settings *settings, int option)
{
    if (option == 'e')
        settings->events = cli_join(settings->events, optarg);
    else if (option == 'r')
        settings->runs = cli_number("-r", optarg, 1000, INT32_MAX);
    else if (option == 'I')
        settings->interval = (double)cli_number("-I", optarg, 1000, INT32_MAX) / 1000;
    else if (option == 'x')
        settings->style.separator = strcmp(optarg, "\\t") == 0 ? "\t" : optarg;
    else if (option == 'o')
        settings->output = optarg;
    else
        targets_take(&settings->targets, option, optarg);
    settings->detailed |= option == 'd';
    settings->per_cpu |= option == 'A';
    settings->per_thread |= option == OPTION_PER_THREAD;
    settings->style.is_json |= option == 'j';
}

static void check_options(const struct stat_settings *settings)
{
    bool is_task = settings->targets.target.pid;
    if (!*settings->command && !settings->targets.is_given)
        cli_usage(
            "stat needs a command to run, as in 'perflet stat -- ./program', or -p, -t or -a");
    if (settings->runs > 1 && (settings->interval > 0 || settings->per_thread ||
                               (!*settings->command && settings->targets.duration == 0)))
        cli_usage("-r needs a command or --duration, and goes with neither -I nor --per-thread");
    if (settings->per_thread && !is_task)
        cli_usage("--per-thread goes with -p or -t");
    if (settings->per_cpu && (is_task || !settings->targets.is_given))
        cli_usage("--per-cpu goes with -a, -C or --cgroup");
    if (settings->style.is_json && settings->style.separator)
        cli_usage("give -x or --json, not both");
}

static void make_title(struct stat_settings *settings)
{
    const struct perflet_target *target = &settings->targets.target;
    char *title = settings->title;
    size_t size = sizeof settings->title;
    if (target->pid)
        snprintf(title, size, "%s %d", target->kind == PERFLET_TARGET_THREAD ? "thread" : "process",
                 target->pid);
    else if (target->cgroup)
        snprintf(title, size, "the cgroup %s", target->cgroup);
    else if (settings->targets.is_given)
        snprintf(title, size, "%s%s", target->cpus ? "CPUs " : "the whole system",
                 target->cpus ? target->cpus : "");
    for (char **word = settings->command; !settings->targets.is_given && *word; word++)
        snprintf(title + strlen(title), size - strlen(title), "%s%s", *title ? " " : "", *word);
    settings->style.title = title;
}

static void parse_options(int argc, char **argv, struct stat_settings *settings)
{
    static const struct option known[] = {
        {"event", required_argument, NULL, 'e'},
        {"detailed", no_argument, NULL, 'd'},
        {"repeat", required_argument, NULL, 'r'},
        {"interval-print", required_argument, NULL, 'I'},
        {"per-thread", no_argument, NULL, OPTION_PER_THREAD},
        {"per-cpu", no_argument, NULL, 'A'},
        {"no-aggr", no_argument, NULL, 'A'},
        {"field-separator", required_argument, NULL, 'x'},
        {"json", no_argument, NULL, 'j'},
        {"output", required_argument, NULL, 'o'},
        TARGETS_OPTIONS,
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = cli_next_option(&stat_command, argc, argv,
                                               "+:he:dr:I:Ax:jo:" TARGETS_LETTERS, known)) >= 0;)
        take_option(settings, option);
    settings->command = argv + optind;
    check_options(settings);
    make_title(settings);

    settings->style.with_spread = settings->runs > 1;
    bool on_cpus = settings->targets.is_given && !settings->targets.target.pid;
    if (!settings->events)
        settings->events =
            cli_join(NULL, on_cpus ? "cpu-clock," USUAL_EVENTS : "task-clock," USUAL_EVENTS);
    if (settings->detailed)
        settings->events = cli_join(settings->events, CACHE_EVENTS);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

/* Counts until the measurement is over. Intervals are printed here; totals stay in the results. */
static int count(const struct stat_settings *settings, struct child *child,
                 struct perflet_counters *counters, double started, struct results *results,
                 FILE *out)
{
    struct perflet_error error;
    double last = started;
    double next = started;
    for (bool is_over = false; !is_over;) {
        next += settings->interval;
        is_over = child_wait(child, -1, settings->interval > 0 ? next : 0);
        if (is_over)
            perflet_counters_stop(counters);
        double now = cli_now();
        int result = settings->interval > 0 ? perflet_counters_lap(counters, &error)
                                            : perflet_counters_read(counters, &error);
        if (result < 0)
            return cli_fail(&error);
        results_add(results, counters, now - last);
        last = now;
        if (settings->interval > 0) {
            results_print(results, &settings->style, now - started, out);
            results_clear(results);
            is_over |= ferror(out) != 0;
        }
    }
    return EXIT_SUCCESS;
}

/* Returns the exit status, and sets `*go_on` if another run may follow. */
static int run_once(const struct stat_settings *settings, struct results *results, FILE *out,
                    bool *go_on)
{
    struct perflet_error error;
    struct child child;
    struct rusage before;
    struct rusage after;
    *go_on = false;
    getrusage(RUSAGE_CHILDREN, &before);
    if (child_open(&child, settings->command, &error) < 0)
        return cli_fail(&error);

    struct perflet_target target = settings->targets.target;
    if (!settings->targets.is_given)
        target = (struct perflet_target){.size = sizeof target,
                                         .kind = PERFLET_TARGET_COMMAND,
                                         .pid = perflet_command_pid(child.command)};
    struct perflet_counters_options options = {sizeof options, &target, &vendor_event_options,
                                               PERFLET_COUNTERS_SKIP_UNSUPPORTED};
    struct perflet_counters *counters;
    if (perflet_counters_open(settings->events, &options, &counters, &error) < 0)
        return child_fail(&child, false, &error);
    for (size_t i = 0; !results->rows && perflet_counters_notice(counters, i); i++)
        cli_say("%s", perflet_counters_notice(counters, i));
    results_prepare(results, counters);

    double started = cli_now();
    if (settings->targets.is_given)
        perflet_counters_start(counters);
    if (child.command && perflet_command_start(child.command, &error) < 0) {
        perflet_counters_close(counters);
        return child_fail(&child, true, &error);
    }
    targets_begin(&settings->targets, &child);
    int failure = count(settings, &child, counters, started, results, out);
    perflet_counters_close(counters);
    int status = child_close(&child);

    getrusage(RUSAGE_CHILDREN, &after);
    if (!settings->targets.is_given) {
        average_add(&results->user, seconds_of(after.ru_utime) - seconds_of(before.ru_utime));
        average_add(&results->system, seconds_of(after.ru_stime) - seconds_of(before.ru_stime));
    }
    *go_on = !failure && !child.interruption;
    return failure ? failure : status;
}

static int run(int argc, char **argv)
{
    struct stat_settings settings = {.runs = 1};
    parse_options(argc, argv, &settings);
    FILE *out = cli_open_output(settings.output);
    struct results results = {.by_part = settings.per_thread || settings.per_cpu};

    int status = out ? EXIT_SUCCESS : EXIT_FAILURE;
    bool go_on = out;
    for (uint64_t i = 0; go_on && i < settings.runs; i++) {
        int latest = run_once(&settings, &results, out, &go_on);
        status = latest ? latest : status;
    }
    if (results.elapsed.count > 0)
        results_print(&results, &settings.style, 0, out);
    results_free(&results);
    free((char *)settings.events);
    return out && cli_finish(out) ? EXIT_FAILURE : status;
}

const struct cli_command stat_command = {
    "stat", "count events in a command, a process or the system", help, run};
