#include "common/file_header.h"
#include "report/analysis.h"
#include "report/call_graph_style.h"
#include "report/view_options.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    OPTION_CALLERS = 256,
    OPTION_CALLEES,
    OPTION_FUNCTION,
    OPTION_LINES,
    OPTION_WEIGHT,
    OPTION_NO_SOURCE,
    OPTION_LONGEST,
    OPTION_HEADER,
    OPTION_HEADER_ONLY,
    OPTION_MEM_MODE,
    OPTION_STDIO, /* perf's; report has no other interface */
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
    "                         branches (or -b): hot and mispredicted ones, from record -b\n"
    "                         memory (or --mem-mode): data and cache lines, from record -d\n"
    "                         llvm-sample: a profile for clang -fprofile-sample-use\n"
    "      --callees          a tree from the roots down (the default tree)\n"
    "      --callers          a tree from the hottest functions up; an svg likewise\n"
    "      --function NAME    start the tree at this function\n"
    "  -g, --call-graph STYLE as in perf: graph, folded or none, a limit, and caller or "
    "callee\n" TABLE_HELP "      --lines            tell source lines apart\n"
    "      --longest N        list the N longest waits, and runs between waits (record --off-cpu)\n"
    "      --percent-limit N  leave out what has a total below N% (0.5 for text and tree, else 0)\n"
    "      --weight samples|period  what folded lines count (samples)\n"
    "      --source-dir DIRS  look here too for the source lines of a page; colons separate\n"
    "      --no-source        put no source lines into a page\n"
    "      --header           begin with the machine and the events; --header-only: only those\n"
    "\n" VIEWING_HELP "\n"
    "Examples:\n"
    "  perflet report -o profile.html\n"
    "  perflet report --sort comm,dso\n"
    "  perflet report --callers --function malloc --time 2,5\n";

static const struct option known[] = {
    {"input", required_argument, NULL, 'i'},
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"callers", no_argument, NULL, OPTION_CALLERS},
    {"callees", no_argument, NULL, OPTION_CALLEES},
    {"inverted", no_argument, NULL, 'G'},
    {"call-graph", optional_argument, NULL, 'g'},
    {"function", required_argument, NULL, OPTION_FUNCTION},
    {"lines", no_argument, NULL, OPTION_LINES},
    {"weight", required_argument, NULL, OPTION_WEIGHT},
    {"source-dir", required_argument, NULL, OPTION_SOURCE_DIR},
    {"longest", required_argument, NULL, OPTION_LONGEST},
    {"no-source", no_argument, NULL, OPTION_NO_SOURCE},
    {"header", no_argument, NULL, OPTION_HEADER},
    {"header-only", no_argument, NULL, OPTION_HEADER_ONLY},
    {"branch-stack", no_argument, NULL, 'b'},
    {"mem-mode", no_argument, NULL, OPTION_MEM_MODE},
    {"stdio", no_argument, NULL, OPTION_STDIO},
    TABLE_OPTIONS,
    VIEWING_OPTIONS,
    {0},
};

struct report_settings {
    struct viewing viewing;
    struct call_graph_style style; /* all zeros without -g and -G */
    bool has_direction;            /* by --callers or --callees */
    bool has_header, is_header_only;
};

static void set_flag(uint32_t *flags, uint32_t flag, bool on)
{
    *flags = on ? *flags | flag : *flags & ~flag;
}

/* As in perf, the value may also be the next word. */
static void take_call_graph(struct report_settings *settings, const char *value, const char *next)
{
    struct call_graph_style *style = &settings->style;
    if (!value && next && *next && call_graph_style_read(next, style))
        optind++;
    else if (!call_graph_style_read(value ? value : "", style))
        cli_usage("-g takes graph, folded or none, a percentage, and caller or callee, with commas "
                  "between them; not '%s'",
                  value);
    settings->viewing.report.flags |= style->flags;
    if (style->least_percent >= 0 && style->format == PERFLET_REPORT_TREE) {
        settings->viewing.report.least_percent = style->least_percent;
        settings->viewing.limit_given = true;
    }
}

static int long_option_of(int letter)
{
    static const int pairs[][2] = {
        {'s', OPTION_SORT}, {'c', OPTION_COMM}, {'d', OPTION_DSOS}, {'S', OPTION_SYMBOLS}};
    for (size_t i = 0; i < COUNT(pairs); i++)
        if (pairs[i][0] == letter)
            return pairs[i][1];
    return letter;
}

static void take_option(struct report_settings *settings, int option)
{
    static const char *const weights[] = {"samples", "period", NULL};
    struct perflet_report_options *report = &settings->viewing.report;
    uint32_t *flags = &report->flags;
    settings->has_direction |= option == OPTION_CALLERS || option == OPTION_CALLEES;
    settings->has_header |= option == OPTION_HEADER || option == OPTION_HEADER_ONLY;
    settings->is_header_only |= option == OPTION_HEADER_ONLY;
    if (option == OPTION_CALLERS || option == OPTION_CALLEES)
        set_flag(flags, PERFLET_REPORT_CALLERS, option == OPTION_CALLERS);
    else if (option == OPTION_WEIGHT)
        set_flag(flags, PERFLET_REPORT_COUNT_PERIOD, cli_choice("--weight", optarg, weights));
    else if (option == 'b' || option == OPTION_MEM_MODE)
        viewing_take(&settings->viewing, OPTION_FORMAT,
                     option == 'b' ? (char[]){"branches"} : (char[]){"memory"});
    else if (option == OPTION_LONGEST)
        report->longest = cli_number("--longest", optarg, 1000, UINT32_MAX);
    else if (option == OPTION_FUNCTION)
        report->function = cli_trim(optarg);
    else if (option == OPTION_LINES || option == OPTION_NO_SOURCE)
        *flags |= option == OPTION_LINES ? PERFLET_REPORT_LINES : PERFLET_REPORT_NO_SOURCE;
    else
        viewing_take(&settings->viewing, long_option_of(option), optarg);
}

/* perf has a call graph under each row. Here there is either one tree or a table. */
static void apply_style(struct report_settings *settings)
{
    const struct call_graph_style *style = &settings->style;
    struct perflet_report_options *report = &settings->viewing.report;
    if (style->format == PERFLET_REPORT_TEXT || settings->viewing.format_given)
        return;
    if (report->keys && !strcasestr(report->keys, "sym")) {
        cli_say("a table by these keys has no call graph; to see one, leave out --sort");
        return;
    }
    free((char *)report->keys);
    report->keys = NULL;
    report->format = style->format;
    bool from_leaves =
        style->order ? style->order == FROM_LEAVES : report->flags & PERFLET_REPORT_SELF_ONLY;
    if (!settings->has_direction)
        set_flag(&report->flags, PERFLET_REPORT_CALLERS, from_leaves);
}

static void choose_format(struct report_settings *settings)
{
    struct perflet_report_options *report = &settings->viewing.report;
    viewing_guess_format(&settings->viewing);
    apply_style(settings);
    if ((settings->has_direction || report->function) && !settings->viewing.format_given)
        report->format = PERFLET_REPORT_TREE;
    if (report->function && report->format != PERFLET_REPORT_TREE)
        cli_usage("--function goes with --format tree; other formats take --focus");
    if (settings->has_direction && report->format != PERFLET_REPORT_TREE &&
        report->format != PERFLET_REPORT_SVG)
        cli_usage("--callers and --callees go with --format tree or svg");
    if (report->keys && report->format != PERFLET_REPORT_TEXT &&
        report->format != PERFLET_REPORT_JSON)
        cli_usage("--sort %s goes with --format text or json", report->keys);
    if (report->longest &&
        (settings->viewing.is_analysis || (report->keys && report->format == PERFLET_REPORT_TEXT)))
        cli_usage("--longest is a list of its own, so it takes no --sort and no other table");
}

static void parse_options(int argc, char **argv, struct report_settings *settings)
{
    for (int option; (option = cli_next_option(&report_command, argc, argv, ":hi:o:s:c:d:S:g::Gb",
                                               known)) >= 0;) {
        if (option == 'g') {
            take_call_graph(settings, optarg, argv[optind]);
        } else if (option == 'G') {
            settings->style.order = FROM_ROOTS;
            settings->style.format = settings->style.format ?: PERFLET_REPORT_TREE;
        } else {
            take_option(settings, option);
        }
    }
    viewing_choose_input(&settings->viewing, argc, argv);
    choose_format(settings);
}

/* It goes to stdout, so it must not get into a format that is for other programs. */
static int print_header(const struct report_settings *settings)
{
    const struct viewing *viewing = &settings->viewing;
    struct stat status;
    if (store_is_at(viewing->input))
        cli_usage("--header is for a recording; 'perflet labels' describes a store");
    if (!settings->is_header_only && !viewing->output &&
        (viewing->report.format > PERFLET_REPORT_TREE ||
         (viewing->is_analysis && viewing->analysis == PERFLET_ANALYSIS_LLVM_SAMPLE)))
        cli_usage("--header goes with --format text or tree, or with -o");
    if (!settings->is_header_only &&
        (strcmp(viewing->input, "-") == 0 ||
         (stat(viewing->input, &status) == 0 && S_ISFIFO(status.st_mode))))
        cli_usage("--header needs a file, which can be read twice; a pipe takes --header-only");

    struct perflet_error error;
    struct perflet_reader *reader;
    if (perflet_reader_open(viewing->input, &reader, &error) < 0)
        return cli_fail(&error);
    cli_print_header(reader, stdout);
    perflet_reader_close(reader);
    return cli_finish(stdout);
}

static int run(int argc, char **argv)
{
    struct report_settings settings = {.viewing = viewing_defaults()};
    parse_options(argc, argv, &settings);
    int status = settings.has_header ? print_header(&settings) : EXIT_SUCCESS;
    if (status == EXIT_SUCCESS && !settings.is_header_only)
        return settings.viewing.is_analysis ? analysis_run(&settings.viewing)
                                            : viewing_run(&settings.viewing);
    viewing_free(&settings.viewing);
    return status;
}

const struct cli_command report_command = {"report", "show where the time went", help, run};
