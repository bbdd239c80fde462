#include "report/view_options.h"

enum {
    OPTION_CALLERS = 256,
    OPTION_CALLEES,
    OPTION_FUNCTION,
    OPTION_LINES,
    OPTION_WEIGHT,
    OPTION_NO_SOURCE,
    OPTION_STDIO, /* a habit from perf; it is all that there is */
};

static const char help[] =
    "Usage: perflet report [OPTIONS] [FILE]\n"
    "\n"
    "Shows where the time in a recording went.\n"
    "\n"
    "  -i, --input FILE       the recording (perf.data); - is stdin\n"
    "  -o, --output FILE      write here instead of to stdout; its ending can choose the format\n"
    "      --format FORMAT    text: functions with their own and their total share (the default)\n"
    "                         tree: the call tree; folded: a line for each stack\n"
    "                         html: an interactive page; svg: a flame graph\n"
    "                         json, pprof, firefox, speedscope: for other tools\n"
    "      --callees          a tree from the roots down (the default tree)\n"
    "      --callers          a tree from the hottest functions up; an svg likewise\n"
    "      --function NAME    start the tree at this function\n"
    "  -s, --sort self|total  the order of the text format\n"
    "      --lines            tell source lines apart\n"
    "      --percent-limit N  leave out what has a total below N% (0.5 for text and tree, else 0)\n"
    "      --weight samples|period  what folded lines count (samples)\n"
    "      --source-dir DIRS  look here too for the source lines of a page; colons separate\n"
    "      --no-source        put no source lines into a page\n"
    "\n" VIEWING_HELP "\n"
    "Examples:\n"
    "  perflet report -o profile.html\n"
    "  perflet report --callers --function malloc --time 2,5\n";

static void set_flag(uint32_t *flags, uint32_t flag, bool on)
{
    *flags = on ? *flags | flag : *flags & ~flag;
}

static void parse_options(int argc, char **argv, struct viewing *viewing)
{
    static const char *const orders[] = {"self", "total", NULL};
    static const char *const weights[] = {"samples", "period", NULL};
    static const struct option known[] = {
        {"input", required_argument, NULL, 'i'},
        {"sort", required_argument, NULL, 's'},
        {"format", required_argument, NULL, OPTION_FORMAT},
        {"callers", no_argument, NULL, OPTION_CALLERS},
        {"callees", no_argument, NULL, OPTION_CALLEES},
        {"function", required_argument, NULL, OPTION_FUNCTION},
        {"lines", no_argument, NULL, OPTION_LINES},
        {"weight", required_argument, NULL, OPTION_WEIGHT},
        {"source-dir", required_argument, NULL, OPTION_SOURCE_DIR},
        {"no-source", no_argument, NULL, OPTION_NO_SOURCE},
        {"stdio", no_argument, NULL, OPTION_STDIO},
        VIEWING_OPTIONS,
        {0},
    };
    struct perflet_report_options *report = &viewing->report;
    uint32_t *flags = &report->flags;
    bool has_direction = false;

    for (int option;
         (option = cli_next_option(&report_command, argc, argv, ":hi:o:s:", known)) >= 0;) {
        has_direction |= option == OPTION_CALLERS || option == OPTION_CALLEES;
        if (option == 's')
            set_flag(flags, PERFLET_REPORT_BY_TOTAL, cli_choice("--sort", optarg, orders));
        else if (option == OPTION_CALLERS || option == OPTION_CALLEES)
            set_flag(flags, PERFLET_REPORT_CALLERS, option == OPTION_CALLERS);
        else if (option == OPTION_WEIGHT)
            set_flag(flags, PERFLET_REPORT_COUNT_PERIOD, cli_choice("--weight", optarg, weights));
        else if (option == OPTION_FUNCTION)
            report->function = cli_trim(optarg);
        else if (option == OPTION_LINES || option == OPTION_NO_SOURCE)
            *flags |= option == OPTION_LINES ? PERFLET_REPORT_LINES : PERFLET_REPORT_NO_SOURCE;
        else
            viewing_take(viewing, option, optarg);
    }

    viewing->input = cli_input(viewing->input, argc, argv);
    viewing_guess_format(viewing);
    if ((has_direction || report->function) && !viewing->format_given)
        report->format = PERFLET_REPORT_TREE;
    if (report->function && report->format != PERFLET_REPORT_TREE)
        cli_usage("--function goes with --format tree; other formats take --focus");
    if (has_direction && report->format != PERFLET_REPORT_TREE &&
        report->format != PERFLET_REPORT_SVG)
        cli_usage("--callers and --callees go with --format tree or svg");
}

static int run(int argc, char **argv)
{
    struct viewing viewing = viewing_defaults();
    parse_options(argc, argv, &viewing);
    return viewing_run(&viewing);
}

const struct cli_command report_command = {"report", "show where the time went", help, run};
