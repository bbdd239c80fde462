#include "common/advice.h"
#include "common/times.h"
#include "record/record_options.h"
#include "report/view_options.h"
#include "run/event_options.h"
#include "run/targets.h"
#include "top/output_capture.h"
#include "top/view.h"

#include <perflet/recorder.h>

#include <stdlib.h>
#include <string.h>

#define FIRST_DELAY 0.4
#define LOOK_DELAY 0.1 /* between looks at the terminal's size */
#define SHORTEST_WINDOW 0.5
#define LONGEST_WINDOW 3600

enum {
    PRINTED_ROWS = 20,
    OPTION_WINDOW = 256,
    OPTION_STDIO,
    OPTION_CALL_GRAPH,
};

static const char help[] =
    "Usage: perflet top [OPTIONS] [[--] COMMAND...]\n"
    "\n"
    "Shows where the time goes now: in a command, in a process, or else in the whole system. "
    "Enter\n"
    "shows a function's callers, and q quits. Without a terminal it prints one table after "
    "another.\n"
    "\n"
    "  -e, --event EVENT      what to sample (cycles, or else cpu-clock)\n"
    "  -F, --freq HZ          samples a second (999), or 'max'\n"
    "  -c, --count N          sample every N events instead\n"
    "      --call-graph MODE  as for record; and likewise -m\n"
    "      --stdio            print tables even on a terminal\n"
    "  -E, --entries N        rows of a table (20 when printed)\n"
    "  -d, --delay SECS       between updates (1)\n"
    "      --window SECS      how far back the samples go (5)\n" TABLE_HELP
    "  -K, -U                 leave out samples in the kernel, or in user space\n"
    "      --percent-limit N  leave out what has a total below N% (0)\n" FILTER_HELP
    "\n" TARGETS_HELP "\n"
    "Example:\n"
    "  perflet top -p $(pidof -s nginx)\n";

struct top {
    struct perflet_recorder_options options;
    struct targets targets;
    struct viewing viewing;
    double delay, window;
    bool only_prints;

    struct child child;
    int output_fd; /* of the command, or -1 */
    struct perflet_recorder *recorder;
    struct perflet_profile *profile; /* the last snapshot */
    struct perflet_error error;
};

static double parse_seconds(const char *option, const char *text, double least)
{
    double seconds = cli_seconds(option, text);
    if (seconds < least)
        cli_usage("%s takes at least %g s", option, least);
    if (seconds > LONGEST_WINDOW)
        cli_usage("%s takes at most %d s", option, LONGEST_WINDOW);
    return seconds;
}

static void take_option(struct top *top, int option)
{
    struct perflet_report_options *report = &top->viewing.report;
    if (option == 'e')
        top->options.events = optarg;
    else if (option == 'F')
        top->options.frequency = record_parse_frequency(optarg);
    else if (option == 'c')
        top->options.period = cli_number("-c", optarg, 1000, INT64_MAX);
    else if (option == 'm')
        top->options.ring_size = record_parse_ring_size(optarg);
    else if (option == OPTION_CALL_GRAPH)
        record_parse_call_graph(optarg, &top->options);
    else if (option == 'd')
        top->delay = parse_seconds("--delay", optarg, LOOK_DELAY);
    else if (option == OPTION_WINDOW)
        top->window = parse_seconds("--window", optarg, SHORTEST_WINDOW);
    else if (option == 'E')
        report->most_rows = (size_t)cli_number("-E", optarg, 1000, INT32_MAX);
    else if (option == 'K' || option == 'U')
        report->flags |= option == 'K' ? PERFLET_REPORT_NO_KERNEL : PERFLET_REPORT_NO_USER;
    else if (option == OPTION_STDIO)
        top->only_prints = true;
    else if (option == 's' || option >= OPTION_EVENT)
        viewing_take(&top->viewing, option == 's' ? OPTION_SORT : option, optarg);
    else
        targets_take(&top->targets, option, optarg);
}

static void parse_options(int argc, char **argv, struct top *top)
{
    static const struct option known[] = {
        {"event", required_argument, NULL, 'e'},
        {"freq", required_argument, NULL, 'F'},
        {"count", required_argument, NULL, 'c'},
        {"mmap-pages", required_argument, NULL, 'm'},
        {"call-graph", required_argument, NULL, OPTION_CALL_GRAPH},
        {"delay", required_argument, NULL, 'd'},
        {"window", required_argument, NULL, OPTION_WINDOW},
        {"entries", required_argument, NULL, 'E'},
        {"hide_kernel_symbols", no_argument, NULL, 'K'},
        {"hide_user_symbols", no_argument, NULL, 'U'},
        {"stdio", no_argument, NULL, OPTION_STDIO},
        TABLE_OPTIONS,
        FILTER_OPTIONS,
        TARGETS_OPTIONS,
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option;
         (option = cli_next_option(&top_command, argc, argv, "+:he:F:c:m:d:s:E:KUg" TARGETS_LETTERS,
                                   known)) >= 0;)
        take_option(top, option);
    if (top->options.frequency && top->options.period)
        cli_usage("give -F or -c, not both");
    if (top->viewing.report.keys && strcasestr(top->viewing.report.keys, "cmdline"))
        cli_usage("top keeps no command lines; sort by pid, or record and then use "
                  "'perflet report --sort cmdline'");
    if (optind == argc && !top->targets.is_given)
        targets_take(&top->targets, 'a', NULL);
    top->options.debug_directories = top->viewing.profile.debug_directories;
}

static int take_snapshot(struct top *top)
{
    if (top->output_fd >= 0)
        output_capture_trim(top->output_fd);
    return perflet_recorder_snapshot(top->recorder, (uint64_t)(top->window * 1e9),
                                     top->viewing.profile.flags, &top->profile, &top->error);
}

static int print_table(struct top *top)
{
    struct perflet_report_options options = top->viewing.report;
    options.width = cli_width(stdout);
    if (!options.most_rows && !top->viewing.limit_given)
        options.most_rows = PRINTED_ROWS;
    return perflet_report_write(top->profile, &options, stdout, &top->error);
}

static int print_tables(struct top *top)
{
    int result = 0;
    while (result == 0 && !child_wait(&top->child, -1, cli_now() + top->delay)) {
        result = take_snapshot(top);
        if (result == 0)
            result = print_table(top);
        putchar('\n');
    }
    return result;
}

/* Takes the keys that wait, up to a q. */
static int take_keys(struct top *top, struct top_view *view, struct screen *screen)
{
    int result = 0;
    for (int key; result == 0 && (key = screen_key(screen)) != KEY_NONE;) {
        if (key == 'q' || key == 'Q') {
            top->child.deadline = cli_now();
            break;
        }
        top_view_take_key(view, key, screen);
        result = top_view_draw(view, top->profile, screen, &top->error);
    }
    return result;
}

static int show_screens(struct top *top)
{
    char title[64];
    snprintf(title, sizeof title, "perflet top: the last %g s", top->window);
    struct top_view view = {.report = top->viewing.report, .title = title};
    struct screen screen;
    screen_open(&screen);

    int result = top_view_draw(&view, top->profile, &screen, &top->error);
    double next = cli_now() + (top->delay < FIRST_DELAY ? top->delay : FIRST_DELAY);
    while (result == 0 && !child_wait(&top->child, screen.keys_fd, cli_now() + LOOK_DELAY)) {
        bool is_due = cli_now() >= next;
        if (is_due) {
            result = take_snapshot(top);
            next = cli_now() + top->delay - LOOK_DELAY / 2;
        }
        if (result == 0 && (screen_measure(&screen) || is_due))
            result = top_view_draw(&view, top->profile, &screen, &top->error);
        if (result == 0)
            result = take_keys(top, &view, &screen);
    }
    screen_close(&screen);
    top->viewing.report = view.report;
    top_view_free(&view);
    return result;
}

/* Unless it was finished, this must come before the command is closed, which it refers to. */
static void close_recorder(struct top *top)
{
    perflet_recorder_close(top->recorder);
    top->recorder = NULL;
}

/* Those of the recorder from `next` on. Returns how many it has. */
static size_t say_notices(const struct top *top, size_t next)
{
    for (; perflet_recorder_notice(top->recorder, next); next++)
        cli_say_notice(NULL, perflet_recorder_notice(top->recorder, next));
    return next;
}

static int watch(struct top *top, bool has_screen)
{
    int result = take_snapshot(top);
    if (result == 0)
        result = perflet_report_write(top->profile, &top->viewing.report, NULL, &top->error);
    if (result < 0) {
        int status = viewing_refuse(&top->error);
        close_recorder(top);
        child_fail(&top->child, false, NULL);
        return status;
    }
    if (perflet_recorder_start(top->recorder, &top->error) < 0) {
        close_recorder(top);
        return child_fail(&top->child, true, &top->error);
    }
    targets_begin(&top->targets, &top->child);
    size_t said = say_notices(top, 0);

    result = has_screen ? show_screens(top) : print_tables(top);
    if (result == 0)
        result = perflet_recorder_finish(top->recorder, NULL, &top->error);
    if (result == 0)
        result = take_snapshot(top);
    say_notices(top, said);
    if (result < 0)
        close_recorder(top);
    top->child.deadline = cli_now();
    int status = child_close(&top->child);
    output_capture_close(top->output_fd);
    top->viewing.report.notice = viewing_say_notice;
    if (result == 0)
        result = print_table(top);
    return result < 0 ? viewing_end_output(stdout, result, &top->error) : status;
}

static int run(int argc, char **argv)
{
    struct top top = {
        .options = {.size = sizeof top.options,
                    .flags = PERFLET_RECORDER_LIVE,
                    .event_options = &usual_event_options},
        .viewing = viewing_defaults(),
        .delay = 1,
        .window = 5,
        .output_fd = -1,
    };
    parse_options(argc, argv, &top);

    bool has_screen = !top.only_prints && screen_is_possible();
    int result = has_screen
                     ? output_capture_open(&top.child, argv + optind, &top.output_fd, &top.error)
                     : child_open(&top.child, argv + optind, &top.error);
    top.options.command = top.child.command;
    top.options.target = result < 0 ? NULL : targets_choose(&top.targets, &top.child);
    int status = result < 0 ? cli_fail(&top.error)
                 : perflet_recorder_open(&top.options, &top.recorder, &top.error) < 0
                     ? child_fail(&top.child, false, &top.error)
                     : watch(&top, has_screen);
    close_recorder(&top);
    viewing_free(&top.viewing);
    return status;
}

const struct cli_command top_command = {"top", "show where the time goes now", help, run};
