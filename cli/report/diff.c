#include "common/advice.h"
#include "common/progress.h"
#include "report/view_options.h"

#include <stdlib.h>
#include <string.h>

#define LARGEST_GROWTH 1e6

enum {
    EXIT_REGRESSION = 3,
    OPTION_FAIL_ABOVE = 256,
    OPTION_SHARES,
};

static const char help[] =
    "Usage: perflet diff [OPTIONS] [OLD NEW]\n"
    "\n"
    "Shows which functions cost more or less in one recording than in another, and tells that "
    "from\n"
    "noise. The defaults are perf.data.old and perf.data. The program may have been rebuilt.\n"
    "\n"
    "  -i, --input STORE      OLD and NEW are selections of this store, each a list with commas\n"
    "                         of KEY=VALUE, since=TIME and until=TIME\n"
    "  -o, --output FILE      write here instead of to stdout; its ending can choose the format\n"
    "      --format FORMAT    text (the default); svg or html: a flame graph; json; folded\n"
    "      --fail-above N     exit with 3 if the Growth in the heading is over N% of OLD's total\n"
    "      --shares           compare shares, not amounts: for runs that did unequal work\n"
    "  -s, --sort self|total  compare functions' own code (the default), or with their callees\n"
    "      --percent-limit N  leave out functions below N% in both (0.5 for text, else 0)\n"
    "\n" VIEWING_HELP "\n"
    "Examples:\n"
    "  perflet diff --fail-above 5 main.data branch.data\n"
    "  perflet diff -i perflet.store --shares version=1.3 version=1.4\n";

struct diff_settings {
    struct viewing viewing;
    const char *paths[2];
    struct perflet_profile *profiles[2];
    double most_growth; /* negative for no limit */
};

static void parse_options(int argc, char **argv, struct diff_settings *settings)
{
    static const char *const orders[] = {"self", "total", NULL};
    static const struct option known[] = {
        {"input", required_argument, NULL, 'i'},
        {"format", required_argument, NULL, OPTION_FORMAT},
        {"fail-above", required_argument, NULL, OPTION_FAIL_ABOVE},
        {"shares", no_argument, NULL, OPTION_SHARES},
        {"sort", required_argument, NULL, 's'},
        VIEWING_OPTIONS,
        {0},
    };
    uint32_t *flags = &settings->viewing.report.flags;
    bool by_total = false;
    for (int option;
         (option = cli_next_option(&diff_command, argc, argv, ":hi:o:s:", known)) >= 0;) {
        if (option == OPTION_FAIL_ABOVE)
            settings->most_growth = cli_decimal("--fail-above", optarg, "%", LARGEST_GROWTH);
        else if (option == OPTION_SHARES)
            *flags |= PERFLET_REPORT_SHARES;
        else if (option == 's')
            by_total = cli_choice("--sort", optarg, orders);
        else
            viewing_take(&settings->viewing, option, optarg);
    }
    *flags |= by_total ? PERFLET_REPORT_BY_TOTAL : 0;
    if (argc != optind && argc != optind + 2)
        cli_usage("diff compares two recordings, as in 'perflet diff old.data new.data'");
    if (argc == optind && (settings->viewing.input || settings->viewing.store.is_given))
        cli_usage("diff compares two selections of a store, as in 'perflet diff -i perflet.store "
                  "version=1 version=2'");
    for (int i = 0; optind + i < argc; i++)
        settings->paths[i] = argv[optind + i];
    viewing_guess_format(&settings->viewing);
    if (settings->viewing.is_analysis)
        cli_usage("a comparison comes as text, json, folded, svg or html");
}

static void say_notice(const struct perflet_profile *profile, const char *text, void *context)
{
    const struct diff_settings *settings = context;
    progress_end();
    cli_say_notice(settings->paths[profile == settings->profiles[1]], text);
}

static int compare(struct diff_settings *settings)
{
    struct perflet_profile *const *profiles = settings->profiles;
    struct viewing *viewing = &settings->viewing;
    struct perflet_error error;
    double growth;
    if (viewing->output &&
        perflet_report_diff(profiles[0], profiles[1], &viewing->report, NULL, NULL, &error) < 0)
        return viewing_refuse(&error);
    FILE *stream = viewing_begin_output(viewing);
    if (!stream)
        return EXIT_FAILURE;
    int result =
        perflet_report_diff(profiles[0], profiles[1], &viewing->report, stream, &growth, &error);
    int status = viewing_end_output(stream, result, &error);
    if (status != 0)
        return status;

    if (settings->most_growth < 0 || growth <= settings->most_growth)
        return EXIT_SUCCESS;
    cli_say("the real growth is %.1f%%, which is over the limit of %g%%", growth,
            settings->most_growth);
    return EXIT_REGRESSION;
}

static struct perflet_profile *read_side(const struct diff_settings *settings, int side)
{
    struct viewing viewing = settings->viewing;
    if (!viewing.input)
        return viewing_read(&viewing, settings->paths[side]);
    char *list = cli_need(strdup(settings->paths[side]));
    store_choice_add_list(&viewing.store, list);
    struct perflet_profile *profile = viewing_read(&viewing, viewing.input);
    free(list);
    return profile;
}

static int run(int argc, char **argv)
{
    struct diff_settings settings = {
        viewing_defaults(), {"perf.data.old", "perf.data"}, .most_growth = -1};
    settings.viewing.report.notice = say_notice;
    settings.viewing.report.context = &settings;
    parse_options(argc, argv, &settings);

    struct perflet_profile **profiles = settings.profiles;
    profiles[0] = read_side(&settings, 0);
    profiles[1] = profiles[0] ? read_side(&settings, 1) : NULL;
    int status = profiles[1] ? compare(&settings) : EXIT_FAILURE;
    perflet_profile_close(profiles[0]);
    perflet_profile_close(profiles[1]);
    viewing_free(&settings.viewing);
    return status;
}

const struct cli_command diff_command = {"diff", "show what changed between two recordings", help,
                                         run};
