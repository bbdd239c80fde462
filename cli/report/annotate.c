#include "report/view_options.h"

enum {
    OPTION_ASM = 256,
    OPTION_STDIO,
};

static const char help[] =
    "Usage: perflet annotate [OPTIONS] [FUNCTION]\n"
    "\n"
    "Shows which source lines or instructions of a function the time went to. The function's\n"
    "namespace may be left out. Without a function it shows the hottest ones.\n"
    "\n"
    "  -i, --input FILE       the recording (perf.data); - is stdin\n"
    "  -o, --output FILE      write here instead of to stdout\n"
    "      --asm              instructions, among their source lines\n"
    "      --source-dir DIRS  look here too for source files; colons separate\n"
    "      --percent-limit N  leave out what has less than N% of the function's total (0)\n"
    "\n" VIEWING_HELP "\n"
    "Example:\n"
    "  perflet annotate --asm parse_number\n";

static int run(int argc, char **argv)
{
    static const struct option known[] = {
        {"input", required_argument, NULL, 'i'},
        {"symbol", required_argument, NULL, 's'},
        {"asm", no_argument, NULL, OPTION_ASM},
        {"source-dir", required_argument, NULL, OPTION_SOURCE_DIR},
        {"stdio", no_argument, NULL, OPTION_STDIO},
        VIEWING_OPTIONS,
        {0},
    };
    struct viewing viewing = viewing_defaults();
    viewing.report.format = PERFLET_REPORT_SOURCE;
    for (int option;
         (option = cli_next_option(&annotate_command, argc, argv, ":hi:o:s:d:", known)) >= 0;) {
        if (option == OPTION_ASM)
            viewing.report.format = PERFLET_REPORT_ASSEMBLY;
        else if (option == 's')
            viewing.report.function = cli_trim(optarg);
        else
            viewing_take(&viewing, option == 'd' ? OPTION_DSOS : option, optarg);
    }
    if (!viewing.report.function && optind < argc)
        viewing.report.function = cli_trim(argv[optind++]);
    if (viewing.report.function && !*viewing.report.function)
        cli_usage("the function's name is empty; 'perflet report' lists the functions");
    viewing_choose_input(&viewing, argc, argv);
    return viewing_run(&viewing);
}

const struct cli_command annotate_command = {
    "annotate", "show the hot lines or instructions of a function", help, run};
