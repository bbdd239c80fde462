#include "common/cli.h"
#include "common/progress.h"
#include "record/views.h"
#include "run/child.h"
#include "run/targets.h"
#include "run/vendor.h"

#include <perflet/fields.h>
#include <perflet/recorder.h>

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_FILE "perf.data"

enum {
    SUMMARY_EVENTS = 4,
    LARGEST_STACK = 65528,
    MOST_UNWINDERS = 32,
    OPTION_CALL_GRAPH = 256,
    OPTION_DEBUG_DIR,
    OPTION_USER_REGS,
    OPTION_OFF_CPU,
    OPTION_KEEP_STACKS,
    OPTION_UNWINDERS,
    OPTION_OPEN,
};

static const char help[] =
    "Usage: perflet record [OPTIONS] [--] [COMMAND...]\n"
    "\n"
    "Runs a command and samples it, with its threads and children, until it ends or you press\n"
    "Ctrl-C. Exits with the command's status.\n"
    "\n"
    "  -o, --output FILE      where to record (perf.data); an earlier one becomes FILE.old\n"
    "      --open             then write its page (perf.html) and show it in your browser\n"
    "  -e, --event EVENTS     what to sample (cycles, or else cpu-clock)\n"
    "  -F, --freq HZ          samples a second (999), or 'max'\n"
    "  -c, --count N          sample every N events instead\n"
    "      --call-graph MODE  auto: whole stacks (the default; -g means the same)\n"
    "                         dwarf[,BYTES]: by unwind tables, copying BYTES of stack (65528)\n"
    "                         fp: by frame pointers, in the kernel; none: no stacks\n"
    "                         deferred: like fp, but once for each entry to the kernel\n"
    "      --off-cpu          record where threads wait too; see report's --event\n"
    "      --keep-stacks      store stack contents, to be unwound when the file is read\n"
    "  -z, --compress         compress the recording with zstd\n"
    "  -m, --mmap-pages N     size of each CPU's ring, in pages or as in 8M\n"
    "      --unwinders N      threads that unwind (one, and more while that is busy)\n"
    "  -I, --intr-regs[=LIST] keep the registers at the interrupt, such as ax,sp,ip (all)\n"
    "      --user-regs[=LIST] keep the registers of user space\n"
    "      --debug-dir DIRS   look here too for separate debug files; colons separate\n"
    "  -q, --quiet            print errors only\n"
    "\n" TARGETS_HELP "\n"
    "Example:\n"
    "  perflet record -F 4999 -- python3 script.py\n";

struct record_settings {
    struct perflet_recorder_options options;
    struct targets targets;
    bool quiet, opens;
};

static void parse_call_graph(const char *given, struct perflet_recorder_options *options)
{
    static const char *const modes[] = {"auto", "dwarf", "fp", "none", "deferred", NULL};

    char mode[32];
    const char *size = strchr(given, ',');
    snprintf(mode, sizeof mode, "%.*s", (int)strcspn(given, ","), given);
    options->call_graph = (enum perflet_call_graph)cli_choice("--call-graph", mode, modes);
    if (size && options->call_graph != PERFLET_CALL_GRAPH_DWARF)
        cli_usage("only --call-graph dwarf takes a size");
    if (size)
        options->stack_size =
            (uint32_t)cli_number("--call-graph dwarf", size + 1, 1024, LARGEST_STACK + 8);
}

static uint64_t parse_ring_size(char *text)
{
    text = cli_trim(text);
    bool in_pages = *text && isdigit((unsigned char)text[strlen(text) - 1]);
    return cli_number("-m", text, 1024, 1 << 30) * (in_pages ? (uint64_t)getpagesize() : 1);
}

static uint64_t parse_frequency(char *text)
{
    char most[32] = "";
    FILE *setting = strcasecmp(cli_trim(text), "max") == 0
                        ? fopen("/proc/sys/kernel/perf_event_max_sample_rate", "re")
                        : NULL;
    if (setting) {
        text = fgets(most, sizeof most, setting) ? most : text;
        fclose(setting);
    }
    return cli_number("-F", text, 1000, INT32_MAX);
}

static void parse_registers(const char *names, uint64_t *mask)
{
    struct perflet_error error;
    if (perflet_register_mask(NULL, names, mask, &error) < 0)
        cli_usage("%s%s%s", error.message, *error.remedy ? "; " : "", error.remedy);
}

static void parse_options(int argc, char **argv, struct record_settings *settings)
{
    static const struct option known[] = {
        {"output", required_argument, NULL, 'o'},
        {"event", required_argument, NULL, 'e'},
        {"freq", required_argument, NULL, 'F'},
        {"count", required_argument, NULL, 'c'},
        {"call-graph", required_argument, NULL, OPTION_CALL_GRAPH},
        {"mmap-pages", required_argument, NULL, 'm'},
        {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
        {"intr-regs", optional_argument, NULL, 'I'},
        {"user-regs", optional_argument, NULL, OPTION_USER_REGS},
        {"off-cpu", no_argument, NULL, OPTION_OFF_CPU},
        {"keep-stacks", no_argument, NULL, OPTION_KEEP_STACKS},
        {"open", no_argument, NULL, OPTION_OPEN},
        {"unwinders", required_argument, NULL, OPTION_UNWINDERS},
        {"compress", no_argument, NULL, 'z'},
        TARGETS_OPTIONS,
        {"quiet", no_argument, NULL, 'q'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct perflet_recorder_options *options = &settings->options;

    for (int option;
         (option = cli_next_option(&record_command, argc, argv,
                                   "+:ho:e:F:c:m:I::gqz" TARGETS_LETTERS, known)) >= 0;) {
        if (option == 'o')
            options->path = optarg;
        else if (option == 'e')
            options->events = cli_join(options->events, optarg);
        else if (option == 'F')
            options->frequency = parse_frequency(optarg);
        else if (option == 'c')
            options->period = cli_number("-c", optarg, 1000, INT64_MAX);
        else if (option == 'm')
            options->ring_size = parse_ring_size(optarg);
        else if (option == OPTION_CALL_GRAPH)
            parse_call_graph(optarg, options);
        else if (option == OPTION_DEBUG_DIR)
            options->debug_directories = optarg;
        else if (option == OPTION_OFF_CPU)
            options->flags |= PERFLET_RECORDER_OFF_CPU;
        else if (option == OPTION_KEEP_STACKS)
            options->flags |= PERFLET_RECORDER_KEEP_STACKS;
        else if (option == OPTION_UNWINDERS)
            options->threads = cli_number("--unwinders", optarg, 1000, MOST_UNWINDERS);
        else if (option == 'z')
            options->flags |= PERFLET_RECORDER_COMPRESS;
        else if (option == OPTION_OPEN)
            settings->opens = true;
        else if (option == 'q')
            settings->quiet = true;
        else if (option == 'I' || option == OPTION_USER_REGS)
            parse_registers(optarg, option == 'I' ? &options->interrupt_registers
                                                  : &options->user_registers);
        else
            targets_take(&settings->targets, option, optarg);
    }
}

static void check_options(int argc, const struct record_settings *settings)
{
    const struct perflet_recorder_options *options = &settings->options;
    if (settings->opens && strcmp(options->path, "/dev/null") == 0)
        cli_usage("--open needs a file; give -o another");
    if (options->frequency && options->period)
        cli_usage("give -F or -c, not both");
    if (strcmp(options->path, "-") == 0)
        cli_usage("record cannot write to a pipe; give -o a file");
    if (optind == argc && !settings->targets.is_given)
        cli_usage("record needs a command to run, as in 'perflet record -- ./program'");
}

static void summarise(struct perflet_profile *profile, const char *path)
{
    const struct perflet_summary *summary;
    size_t shown = 0;
    uint64_t samples = 0;
    for (size_t i = 0; (summary = perflet_profile_summary(profile, i)); i++) {
        samples += summary->samples;
        if (i && (!summary->samples || shown == SUMMARY_EVENTS))
            continue;
        fputc('\n', stderr);
        record_show_event(profile, summary);
        shown++;
    }
    fputc('\n', stderr);
    for (size_t i = 0; perflet_profile_notice(profile, i); i++)
        cli_say("%s", perflet_profile_notice(profile, i));

    if (!samples)
        cli_say("there are no samples: the target ran too briefly for this rate (see -F and -c), "
                "or it is setuid, which ends all measuring");

    struct stat status;
    bool is_default = strcmp(path, DEFAULT_FILE) == 0;
    const char *quote = path[strcspn(path, " \t\"$&()*;<>?[\\`|")] ? "'" : "";
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        cli_say("wrote %s (%.1f MB); %s%s%s%s%s", path, (double)status.st_size / 1e6,
                record_next_step, is_default ? "" : " -i ", quote, is_default ? "" : path, quote);
}

/* Says those from `*said` on. */
static void say_notices(const struct perflet_recorder *recorder,
                        const struct record_settings *settings, size_t *said)
{
    for (; !settings->quiet && perflet_recorder_notice(recorder, *said); ++*said)
        cli_say("%s", perflet_recorder_notice(recorder, *said));
}

static int record(struct child *child, const struct record_settings *settings)
{
    struct perflet_error error;
    struct perflet_recorder *recorder;
    if (perflet_recorder_open(&settings->options, &recorder, &error) < 0)
        return child_fail(child, false, &error);
    if (perflet_recorder_start(recorder, &error) < 0) {
        perflet_recorder_close(recorder);
        return child_fail(child, true, &error);
    }
    targets_begin(&settings->targets, child);
    size_t said = 0;
    say_notices(recorder, settings, &said);

    child_wait(child, perflet_recorder_fd(recorder), 0);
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
    if (!failed && !settings->quiet)
        summarise(profile, settings->options.path);
    perflet_profile_close(profile);
    if (!failed && settings->opens)
        failed = record_show_page(settings->options.path, settings->quiet) != 0;
    return failed ? EXIT_FAILURE : status;
}

static int run(int argc, char **argv)
{
    struct record_settings settings = {
        .options = {.size = sizeof settings.options,
                    .path = DEFAULT_FILE,
                    .command_line = argv - 1},
    };
    parse_options(argc, argv, &settings);
    check_options(argc, &settings);
    if (!cli_check_directories(settings.options.path))
        return EXIT_FAILURE;

    struct perflet_error error;
    struct child child;
    int status = child_open(&child, argv + optind, &error) < 0 ? cli_fail(&error) : 0;
    settings.options.command = child.command;
    settings.options.target = settings.targets.is_given ? &settings.targets.target : NULL;
    settings.options.event_options = &vendor_event_options;
    if (status == 0)
        status = record(&child, &settings);
    free((char *)settings.options.events);
    return status;
}

const struct cli_command record_command = {"record", "run a command and record its stacks", help,
                                           run};
