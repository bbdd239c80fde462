#include "stat/stat_options.h"

#include "common/times.h"

#include <string.h>

#define USUAL_EVENTS \
    "context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"

enum {
    OPTION_PER_THREAD = 256,
    OPTION_TIMEOUT,
    OPTION_INTERVAL_COUNT,
    OPTION_TABLE,
    OPTION_PRE,
    OPTION_POST,
    OPTION_APPEND,
    OPTION_LOG_FD,
    OPTION_NO_BIG_NUM,
    OPTION_TOPDOWN,
};

const char stat_help[] =
    "Usage: perflet stat [OPTIONS] [--] [COMMAND...]\n"
    "\n"
    "Runs a command and counts events in it, with its threads and children. Exits with the\n"
    "command's status.\n"
    "\n"
    "  -e, --event EVENTS     what to count; see 'perflet list'. Also duration_time, user_time\n"
    "                         and system_time\n" EVENT_CHOICE_HELP
    "  -d, --detailed         add cache events; -dd and -ddd add more\n"
    "      --topdown          divide the pipeline's slots into retiring, bad speculation,\n"
    "                         frontend bound and backend bound (Intel)\n"
    "  -n, --null             count nothing, and give only the times\n"
    "  -D, --delay MS         start counting after this long\n"
    "      --timeout MS       stop after this long, and end the command\n"
    "  -r, --repeat N         run N times, and give the mean with its standard error\n"
    "      --table            with -r, list the time of each run\n"
    "      --pre LINE         run this shell line before each run; --post LINE: after it\n"
    "  -S, --sync             write all cached files to disk before each run\n"
    "  -I, --interval-print MS  print the counts of each interval\n"
    "      --interval-count N  stop after so many intervals\n"
    "      --per-thread       a line for each thread of -p\n"
    "  -A, --per-cpu          a line for each CPU of -a, -C or -G\n"
    "  -x, --field-separator SEP  print what 'perf stat -x' prints\n"
    "  -j, --json             print what 'perf stat -j' prints\n"
    "      --no-big-num       print no commas in numbers\n"
    "  -o, --output FILE      write here instead of to stdout; with --append, at its end\n"
    "      --log-fd N         write to this descriptor instead\n"
    "\n" TARGETS_HELP "\n"
    "Example:\n"
    "  perflet stat -r 5 -e '{instructions,cycles},page-faults' -- ./program\n";

static const struct option known[] = {
    EVENT_CHOICE_OPTIONS,
    {"detailed", no_argument, NULL, 'd'},
    {"topdown", no_argument, NULL, OPTION_TOPDOWN},
    {"null", no_argument, NULL, 'n'},
    {"delay", required_argument, NULL, 'D'},
    {"timeout", required_argument, NULL, OPTION_TIMEOUT},
    {"repeat", required_argument, NULL, 'r'},
    {"table", no_argument, NULL, OPTION_TABLE},
    {"pre", required_argument, NULL, OPTION_PRE},
    {"post", required_argument, NULL, OPTION_POST},
    {"sync", no_argument, NULL, 'S'},
    {"interval-print", required_argument, NULL, 'I'},
    {"interval-count", required_argument, NULL, OPTION_INTERVAL_COUNT},
    {"per-thread", no_argument, NULL, OPTION_PER_THREAD},
    {"per-cpu", no_argument, NULL, 'A'},
    {"no-aggr", no_argument, NULL, 'A'},
    {"field-separator", required_argument, NULL, 'x'},
    {"json", no_argument, NULL, 'j'},
    {"json-output", no_argument, NULL, 'j'},
    {"no-big-num", no_argument, NULL, OPTION_NO_BIG_NUM},
    {"output", required_argument, NULL, 'o'},
    {"append", no_argument, NULL, OPTION_APPEND},
    {"log-fd", required_argument, NULL, OPTION_LOG_FD},
    TARGETS_OPTIONS,
    {"help", no_argument, NULL, 'h'},
    {0},
};

static void take_option(struct stat_settings *settings, int option)
{
    if (option == 'r')
        settings->runs = cli_number("-r", optarg, 1000, INT32_MAX);
    else if (option == 'I')
        settings->interval = (double)cli_number("-I", optarg, 1000, INT32_MAX) / 1000;
    else if (option == OPTION_INTERVAL_COUNT)
        settings->most_intervals = cli_number("--interval-count", optarg, 1000, INT32_MAX);
    else if (option == 'D')
        settings->delay = cli_milliseconds("--delay", optarg);
    else if (option == OPTION_TIMEOUT)
        settings->targets.duration = cli_milliseconds("--timeout", optarg);
    else if (option == OPTION_PRE)
        settings->before = optarg;
    else if (option == OPTION_POST)
        settings->after = optarg;
    else if (option == 'x')
        settings->style.separator = strcmp(optarg, "\\t") == 0 ? "\t" : optarg;
    else if (option == 'o')
        settings->output = optarg;
    else if (option == OPTION_LOG_FD)
        settings->output_fd = (int)cli_number("--log-fd", optarg, 1000, INT32_MAX);
    event_choice_take(&settings->events, option, optarg);
    targets_take(&settings->targets, option, optarg);
    settings->detail += option == 'd';
    settings->adds_topdown |= option == OPTION_TOPDOWN;
    settings->counts_nothing |= option == 'n';
    settings->syncs |= option == 'S';
    settings->per_cpu |= option == 'A';
    settings->per_thread |= option == OPTION_PER_THREAD;
    settings->appends |= option == OPTION_APPEND;
    settings->style.is_json |= option == 'j';
    settings->style.lists_runs |= option == OPTION_TABLE;
    settings->style.is_ungrouped |= option == OPTION_NO_BIG_NUM;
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
    if (settings->output && settings->output_fd)
        cli_usage("give -o or --log-fd, not both");
    if (settings->most_intervals && settings->interval == 0)
        cli_usage("--interval-count goes with -I");
    if (settings->style.lists_runs && settings->runs == 1)
        cli_usage("--table goes with -r");
    if (settings->counts_nothing &&
        (settings->events.names || settings->adds_topdown || settings->targets.is_given))
        cli_usage("-n times a command, and goes with neither -e nor a target such as -p");
    if (settings->counts_nothing &&
        (settings->interval > 0 || settings->style.is_json || settings->style.separator))
        cli_usage("-n leaves -I, -x and --json nothing to print; use -e duration_time");
}

static void make_title(struct stat_settings *settings)
{
    char *title = settings->title;
    size_t size = sizeof settings->title;
    if (settings->targets.is_given)
        targets_describe(&settings->targets, title, size);
    for (char **word = settings->command; !settings->targets.is_given && *word; word++)
        snprintf(title + strlen(title), size - strlen(title), "%s%s", *title ? " " : "", *word);
    settings->style.title = title;
}

void stat_choose_system(struct stat_settings *settings)
{
    settings->targets.target = (struct perflet_target){0};
    targets_take(&settings->targets, 'a', NULL);
    make_title(settings);
}

static void add_default_events(struct stat_settings *settings)
{
    static const char *const details[] = {
        "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
        ("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,"
         "iTLB-load-misses"),
        "L1-dcache-prefetches,L1-dcache-prefetch-misses",
    };
    bool on_cpus = settings->targets.is_given && !settings->targets.target.pid;
    if (!settings->events.names) {
        event_choice_take(&settings->events, 'e', on_cpus ? "cpu-clock" : "task-clock");
        if (!settings->adds_topdown)
            event_choice_take(&settings->events, 'e', USUAL_EVENTS);
    }
    if (settings->adds_topdown)
        event_choice_take(&settings->events, 'e', "topdown");
    for (size_t i = 0; i < settings->detail && i < COUNT(details); i++)
        event_choice_take(&settings->events, 'e', details[i]);
}

void stat_read_options(const struct cli_command *command, int argc, char **argv,
                       struct stat_settings *settings)
{
    *settings = (struct stat_settings){.runs = 1};
    for (int option;
         (option = cli_next_option(command, argc, argv, "+:he:dnD:r:SI:Ax:jo:" TARGETS_LETTERS,
                                   known)) >= 0;)
        take_option(settings, option);
    settings->command = argv + optind;
    check_options(settings);
    make_title(settings);
    add_default_events(settings);
    settings->style.with_spread = settings->runs > 1;
    if (settings->targets.duration > 0)
        settings->targets.duration += settings->delay;
}
