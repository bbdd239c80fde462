#include "cli.h"

#include <perflet/report.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_LEAST_PERCENT 0.5

enum {
    TERMINAL_ROWS = 30, /* or the hottest functions would scroll away */
    OPTION_FORMAT = 256,
    OPTION_CALLERS,
    OPTION_CALLEES,
    OPTION_LINES,
    OPTION_PERCENT_LIMIT,
    OPTION_EVENT,
    OPTION_NO_INLINE,
    OPTION_EXACT,
    OPTION_WEIGHT,
    OPTION_DEBUG_DIR,
    OPTION_STDIO,
};

static const char help[] =
    "Usage: perflet report [OPTIONS] [FILE]\n"
    "\n"
    "Shows where the time in a recording went.\n"
    "\n"
    "  -i, --input FILE       the recording (perf.data)\n"
    "  -o, --output FILE      write here instead of to stdout\n"
    "      --format FORMAT    text: functions with their own and their total share (the default)\n"
    "                         tree: the call tree; folded: a line for each stack\n"
    "      --callees          a tree from the roots down (the default tree)\n"
    "      --callers          a tree from the hottest functions up\n"
    "  -s, --sort self|total  the order of the text format\n"
    "      --lines            tell source lines apart\n"
    "      --percent-limit N  leave out of text and tree what has a total below N% (0.5)\n"
    "      --event NAME       which event, if several were recorded\n"
    "      --no-inline        leave out inlined frames\n"
    "      --exact            cut off the inferred parts of stacks\n"
    "      --weight samples|period  what folded lines count (samples)\n"
    "      --debug-dir DIRS   where debug files are, for a recording that holds no names\n"
    "\n"
    "Example:\n"
    "  perflet report --callers --percent-limit 2\n";

struct settings {
    const char *input, *output;
    struct perflet_profile_options profile;
    struct perflet_report_options report;
    bool format_given, limit_given, tree_implied;
};

static void set_flag(uint32_t *flags, uint32_t flag, bool on)
{
    *flags = on ? *flags | flag : *flags & ~flag;
}

static void apply_option(struct settings *settings, int option)
{
    static const char *const formats[] = {"text", "tree", "folded", NULL};
    static const char *const orders[] = {"self", "total", NULL};
    static const char *const weights[] = {"samples", "period", NULL};
    struct perflet_report_options *report = &settings->report;

    switch (option) {
    case 'i':
        settings->input = optarg;
        break;
    case 'o':
        settings->output = optarg;
        break;
    case 's':
        set_flag(&report->flags, PERFLET_REPORT_BY_TOTAL, cli_choice("--sort", optarg, orders));
        break;
    case OPTION_FORMAT:
        report->format = (enum perflet_report_format)cli_choice("--format", optarg, formats);
        settings->format_given = true;
        break;
    case OPTION_CALLERS:
    case OPTION_CALLEES:
        set_flag(&report->flags, PERFLET_REPORT_CALLERS, option == OPTION_CALLERS);
        settings->tree_implied = true;
        break;
    case OPTION_LINES:
        report->flags |= PERFLET_REPORT_LINES;
        break;
    case OPTION_PERCENT_LIMIT:
        settings->limit_given = true;
        report->least_percent = cli_decimal("--percent-limit", optarg, "%", 100);
        break;
    case OPTION_EVENT:
        report->event = cli_trim(optarg);
        break;
    case OPTION_NO_INLINE:
        settings->profile.flags |= PERFLET_PROFILE_NO_INLINE;
        break;
    case OPTION_EXACT:
        settings->profile.flags |= PERFLET_PROFILE_EXACT;
        break;
    case OPTION_WEIGHT:
        set_flag(&report->flags, PERFLET_REPORT_COUNT_PERIOD,
                 cli_choice("--weight", optarg, weights));
        break;
    case OPTION_DEBUG_DIR:
        settings->profile.debug_directories = optarg;
        break;
    default: /* --stdio, a habit from perf, is all that there is */
        break;
    }
}

static void parse_options(int argc, char **argv, struct settings *settings)
{
    static const struct option known[] = {
        {"input", required_argument, NULL, 'i'},
        {"output", required_argument, NULL, 'o'},
        {"sort", required_argument, NULL, 's'},
        {"format", required_argument, NULL, OPTION_FORMAT},
        {"callers", no_argument, NULL, OPTION_CALLERS},
        {"callees", no_argument, NULL, OPTION_CALLEES},
        {"lines", no_argument, NULL, OPTION_LINES},
        {"percent-limit", required_argument, NULL, OPTION_PERCENT_LIMIT},
        {"event", required_argument, NULL, OPTION_EVENT},
        {"no-inline", no_argument, NULL, OPTION_NO_INLINE},
        {"exact", no_argument, NULL, OPTION_EXACT},
        {"weight", required_argument, NULL, OPTION_WEIGHT},
        {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
        {"stdio", no_argument, NULL, OPTION_STDIO},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option;
         (option = cli_next_option(&report_command, argc, argv, ":hi:o:s:", known)) >= 0;)
        apply_option(settings, option);

    settings->input = cli_input(settings->input, argc, argv);
    if (settings->tree_implied && !settings->format_given)
        settings->report.format = PERFLET_REPORT_TREE;
    if (settings->tree_implied && settings->report.format != PERFLET_REPORT_TREE)
        cli_usage("--callers and --callees go with --format tree");
}

static int write_report(struct perflet_profile *profile, struct settings *settings)
{
    FILE *stream = cli_open_output(settings->output);
    if (!stream)
        return EXIT_FAILURE;

    struct perflet_error error;
    settings->report.width = cli_width(stream);
    if (settings->report.width && !settings->limit_given)
        settings->report.most_rows = TERMINAL_ROWS;
    int result = perflet_report_write(profile, &settings->report, stream, &error);
    if (stream != stdout)
        fclose(stream);
    if (result < 0)
        return result == -EPIPE ? EXIT_FAILURE : cli_fail(&error);
    size_t sampled = 0;
    for (size_t i = 0; perflet_profile_summary(profile, i); i++)
        sampled += perflet_profile_summary(profile, i)->samples > 0;
    if (sampled > 1 && !settings->report.event)
        cli_say("the recording has samples of %zu events; choose one with --event", sampled);
    for (size_t i = 0; perflet_profile_notice(profile, i); i++)
        cli_say("%s", perflet_profile_notice(profile, i));
    return EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
    struct settings settings = {
        .profile = {.size = sizeof settings.profile},
        .report = {.size = sizeof settings.report, .least_percent = DEFAULT_LEAST_PERCENT},
    };
    parse_options(argc, argv, &settings);

    struct perflet_error error;
    struct perflet_profile *profile;
    if (perflet_profile_open(settings.input, &settings.profile, &profile, &error) < 0) {
        if (error.code == ENOENT)
            snprintf(error.remedy, sizeof error.remedy,
                     "make one with 'perflet record', or name one with -i");
        return cli_fail(&error);
    }
    int status = write_report(profile, &settings);
    perflet_profile_close(profile);
    return status;
}

const struct cli_command report_command = {"report", "show where the time went", help, run};
