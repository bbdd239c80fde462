#include "record/record_options.h"

#include "common/times.h"
#include "record/record_hardware.h"

#include <perflet/fields.h>
#include <perflet/vendor.h>

#include <ctype.h>
#include <string.h>
#include <unistd.h>

enum {
    LARGEST_STACK = 65528,
    MOST_UNWINDERS = 32,
    OPTION_CALL_GRAPH = 256,
    OPTION_FRAMES,
    OPTION_DEBUG_DIR,
    OPTION_USER_REGS,
    OPTION_OFF_CPU,
    OPTION_HEAP,
    OPTION_KEEP_STACKS,
    OPTION_UNWINDERS,
    OPTION_OPEN,
    OPTION_USER_CALLCHAINS,
    OPTION_SWITCH_EVENTS,
    OPTION_NO_COMMAND_LINES,
    OPTION_MEM_INFO,
    OPTION_PHYS_DATA,
    OPTION_DATA_PAGE_SIZE,
    OPTION_CODE_PAGE_SIZE,
    OPTION_TRANSACTION,
    OPTION_MEM,
};

/* The options that only set bits of the recorder's. */
static const struct {
    int option;
    uint64_t flags, fields;
} switches[] = {
    {'z', .flags = PERFLET_RECORDER_COMPRESS},
    {OPTION_OFF_CPU, .flags = PERFLET_RECORDER_OFF_CPU | PERFLET_RECORDER_WAKERS},
    {OPTION_HEAP, .flags = PERFLET_RECORDER_HEAP},
    {OPTION_KEEP_STACKS, .flags = PERFLET_RECORDER_KEEP_STACKS},
    {OPTION_SWITCH_EVENTS, .flags = PERFLET_RECORDER_SWITCHES},
    {OPTION_NO_COMMAND_LINES, .flags = PERFLET_RECORDER_NO_COMMAND_LINES},
    {'d', .fields = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC},
    {'W', .fields = PERF_SAMPLE_WEIGHT},
    {OPTION_MEM_INFO, .fields = PERF_SAMPLE_DATA_SRC},
    {OPTION_PHYS_DATA, .fields = PERF_SAMPLE_PHYS_ADDR},
    {OPTION_DATA_PAGE_SIZE, .fields = 1 << 22}, /* older headers lack these two */
    {OPTION_CODE_PAGE_SIZE, .fields = 1 << 23},
    {OPTION_TRANSACTION, .fields = PERF_SAMPLE_TRANSACTION},
};

const char record_help[] =
    "Usage: perflet record [OPTIONS] [--] [COMMAND...]\n"
    "\n"
    "Runs a command and samples it, with its threads and children, until it ends or you press\n"
    "Ctrl-C. Exits with the command's status.\n"
    "\n"
    "  -o, --output FILE      where to record (perf.data); an earlier one becomes FILE.old\n"
    "                         - is stdout, and the command then prints to stderr\n"
    "      --open             then write its page (perf.html) and show it in your browser\n"
    "  -e, --event EVENTS     what to sample (cycles, or else cpu-clock)\n" EVENT_CHOICE_HELP
    "  -F, --freq HZ          samples a second (999), or 'max'\n"
    "  -c, --count N          sample every N events instead\n"
    "  -D, --delay MS         start sampling after this long\n"
    "      --call-graph MODE  auto: whole stacks (the default; -g means the same)\n"
    "                         dwarf[,BYTES]: by unwind tables, copying BYTES of stack (65528)\n"
    "                         fp: by frame pointers, in the kernel; none: no stacks\n"
    "                         deferred: like fp, but once for each entry to the kernel\n"
    "                         lbr: the calls that an Intel processor keeps\n"
    "      --frames native    do not read the functions of Python, Java and JavaScript\n"
    "      --user-callchains  leave the kernel's callers out of stacks\n"
    "      --off-cpu          record where threads wait too, and who wakes them; see report's "
    "--event\n"
    "      --heap[=BYTES]     record allocations instead, by a preloaded library: a sample for "
    "every\n"
    "                         BYTES (512K). Add -e or -F to sample the CPU too\n"
    "      --keep-stacks      store stack contents, to be unwound when the file is read\n"
    "      --no-command-lines  store no command lines, which may hold secrets\n"
    "  -z, --compress         compress the recording with zstd\n"
    "  -m, --mmap-pages N     size of each CPU's ring, in pages or as in 8M\n"
    "      --unwinders N      threads that unwind (one, and more while that is busy)\n"
    "      --debug-dir DIRS   look here too for separate debug files; colons separate\n"
    "  -q, --quiet            print errors only\n"
    "\n" RECORD_FILES_HELP "\n"
    "Branches and memory, for report's --format:\n"
    "  -b, --branch-any       with each sample, the last branches that the processor took\n"
    "  -j, --branch-filter LIST  only some: any_call, any_ret, ind_call, cond, u, k and so on\n"
    "  -d, --data             with each sample, the data's address and source, if the event has\n"
    "                         them, as page-faults does; and the mappings of data\n"
    "      --mem[=loads|stores]  sample loads and stores, with -d and their latency\n"
    "\n"
    "What else to keep, for script and dump:\n"
    "  -I, --intr-regs[=LIST] the registers at the interrupt, such as ax,sp,ip (all)\n"
    "      --user-regs[=LIST] the registers of user space\n"
    "  -W, --weight           the latency. As in perf, --phys-data, --data-page-size,\n"
    "                         --code-page-size and --transaction add more\n"
    "      --switch-events    each time that a thread leaves a CPU or returns to it\n"
    "  -s, --stat             each thread's counts when it ends\n"
    "  -k, --clockid mono     times by CLOCK_MONOTONIC, which is the default and the only choice\n"
    "\n" TARGETS_HELP "\n"
    "Example:\n"
    "  perflet record -F 4999 -- python3 script.py\n";

static const struct option known[] = {
    {"output", required_argument, NULL, 'o'},
    EVENT_CHOICE_OPTIONS,
    {"freq", required_argument, NULL, 'F'},
    {"count", required_argument, NULL, 'c'},
    {"call-graph", required_argument, NULL, OPTION_CALL_GRAPH},
    {"frames", required_argument, NULL, OPTION_FRAMES},
    {"mmap-pages", required_argument, NULL, 'm'},
    {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
    {"intr-regs", optional_argument, NULL, 'I'},
    {"user-regs", optional_argument, NULL, OPTION_USER_REGS},
    {"off-cpu", no_argument, NULL, OPTION_OFF_CPU},
    {"heap", optional_argument, NULL, OPTION_HEAP},
    {"keep-stacks", no_argument, NULL, OPTION_KEEP_STACKS},
    {"open", no_argument, NULL, OPTION_OPEN},
    {"unwinders", required_argument, NULL, OPTION_UNWINDERS},
    {"compress", no_argument, NULL, 'z'},
    {"compression-level", optional_argument, NULL, 'z'},
    {"delay", required_argument, NULL, 'D'},
    {"switch-events", no_argument, NULL, OPTION_SWITCH_EVENTS},
    {"no-command-lines", no_argument, NULL, OPTION_NO_COMMAND_LINES},
    {"data", no_argument, NULL, 'd'},
    {"mem", optional_argument, NULL, OPTION_MEM},
    {"branch-any", no_argument, NULL, 'b'},
    {"branch-filter", required_argument, NULL, 'j'},
    {"weight", no_argument, NULL, 'W'},
    {"sample-mem-info", no_argument, NULL, OPTION_MEM_INFO},
    {"phys-data", no_argument, NULL, OPTION_PHYS_DATA},
    {"data-page-size", no_argument, NULL, OPTION_DATA_PAGE_SIZE},
    {"code-page-size", no_argument, NULL, OPTION_CODE_PAGE_SIZE},
    {"transaction", no_argument, NULL, OPTION_TRANSACTION},
    {"clockid", required_argument, NULL, 'k'},
    {"stat", no_argument, NULL, 's'},
    {"user-callchains", no_argument, NULL, OPTION_USER_CALLCHAINS},
    RECORD_FILES_OPTIONS,
    TARGETS_OPTIONS,
    {"quiet", no_argument, NULL, 'q'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

void record_parse_call_graph(const char *given, struct perflet_recorder_options *options)
{
    static const char *const modes[] = {"auto", "dwarf", "fp", "none", "deferred", "lbr", NULL};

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

uint64_t record_parse_ring_size(char *text)
{
    text = cli_trim(text);
    bool in_pages = *text && isdigit((unsigned char)text[strlen(text) - 1]);
    return cli_number("-m", text, 1024, 1 << 30) * (in_pages ? (uint64_t)getpagesize() : 1);
}

uint64_t record_parse_frequency(char *text)
{
    char most[32];
    if (strcasecmp(cli_trim(text), "max") == 0 &&
        *cli_read_file("/proc/sys/kernel/perf_event_max_sample_rate", most, sizeof most))
        text = most;
    return cli_number("-F", text, 1000, INT32_MAX);
}

static void parse_registers(const char *names, uint64_t *mask)
{
    struct perflet_error error;
    if (perflet_register_mask(NULL, names, mask, &error) < 0)
        cli_usage("%s%s%s", error.message, *error.remedy ? "; " : "", error.remedy);
}

/* The recorder compares the samples' times with its own clock, so there is no choice. */
static void check_clock(char *name)
{
    name = cli_trim(name);
    const char *rest = name + (strncasecmp(name, "CLOCK_", 6) == 0 ? 6 : 0);
    if (strcasecmp(rest, "mono") != 0 && strcasecmp(rest, "monotonic") != 0 &&
        strcmp(name, "1") != 0)
        cli_usage("-k takes only mono, not '%s': times are always those of CLOCK_MONOTONIC", name);
}

static void take_option(struct record_settings *settings, int option)
{
    struct perflet_recorder_options *options = &settings->options;
    if (option == 'o')
        options->path = optarg;
    else if (option == 'F')
        options->frequency = record_parse_frequency(optarg);
    else if (option == 'c')
        options->period = cli_number("-c", optarg, 1000, INT64_MAX);
    else if (option == 'm')
        options->ring_size = record_parse_ring_size(optarg);
    else if (option == OPTION_CALL_GRAPH)
        record_parse_call_graph(optarg, options);
    else if (option == OPTION_FRAMES &&
             cli_choice("--frames", optarg,
                        (const char *const[]){"native", "all", "language", NULL}) == 0)
        options->flags |= PERFLET_RECORDER_NATIVE_FRAMES;
    else if (option == OPTION_DEBUG_DIR)
        options->debug_directories = optarg;
    else if (option == 'D')
        settings->delay = cli_milliseconds("--delay", optarg);
    else if (option == OPTION_UNWINDERS)
        options->threads = cli_number("--unwinders", optarg, 1000, MOST_UNWINDERS);
    else if (option == OPTION_HEAP && optarg)
        options->heap_interval = cli_number("--heap", optarg, 1024, 1 << 30);
    else if (option == OPTION_OPEN)
        settings->opens = true;
    else if (option == 'q')
        settings->quiet = true;
    else if (option == 'I' || option == OPTION_USER_REGS)
        parse_registers(optarg,
                        option == 'I' ? &options->interrupt_registers : &options->user_registers);
    else if (option == 'k')
        check_clock(optarg);
    else if (option == 'b' || option == 'j')
        options->branches |= option == 'j' ? record_parse_branches(optarg) : PERF_SAMPLE_BRANCH_ANY;
    else if (option == OPTION_MEM)
        options->fields |= record_choose_accesses(optarg, &settings->events);
    for (size_t i = 0; i < COUNT(switches); i++) {
        options->flags |= option == switches[i].option ? switches[i].flags : 0;
        options->fields |= option == switches[i].option ? switches[i].fields : 0;
    }
    settings->counts_threads |= option == 's';
    settings->omits_kernel_chains |= option == OPTION_USER_CALLCHAINS;
    event_choice_take(&settings->events, option, optarg);
    record_files_take(&settings->files, options, option, optarg);
    targets_take(&settings->targets, option, optarg);
}

static void check_options(const struct record_settings *settings)
{
    const struct perflet_recorder_options *options = &settings->options;
    bool is_piped = strcmp(options->path, "-") == 0;
    if (settings->opens && (is_piped || strcmp(options->path, "/dev/null") == 0))
        cli_usage("--open needs a file; give -o another");
    if (settings->events.only_user && (options->flags & PERFLET_RECORDER_OFF_CPU))
        cli_usage("threads wait in the kernel, so give --off-cpu or --all-user, not both");
    if (options->frequency && options->period)
        cli_usage("give -F or -c, not both");
    if (is_piped && isatty(STDOUT_FILENO))
        cli_usage("a recording is binary; with -o -, send stdout to a pipe or a file");
    if (!*settings->command && !settings->targets.is_given)
        cli_usage("record needs a command to run, as in 'perflet record -- ./program'");
}

static void adjust_event(const char *name, union perflet_attr *attr, void *context)
{
    struct record_settings *settings = context;
    event_choice_adjust(name, attr, &settings->events);
    attr->known.exclude_callchain_kernel |= settings->omits_kernel_chains;
    attr->known.mmap_data |= attr->known.mmap && (settings->options.fields & PERF_SAMPLE_ADDR);
    if (settings->counts_threads) {
        attr->known.inherit_stat = 1;
        attr->known.read_format |=
            PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    }
}

/* In release 0.1 --keep was short for --keep-stacks, and it still is unless a number follows. */
static int read_keep(char **argv)
{
    if (optarg != argv[optind - 1] || isdigit((unsigned char)optarg[strspn(optarg, " +-.")]))
        return OPTION_KEEP_TIME;
    optind--;
    return OPTION_KEEP_STACKS;
}

void record_read_options(const struct cli_command *command, int argc, char **argv,
                         struct record_settings *settings)
{
    *settings = (struct record_settings){
        .options = {.size = sizeof settings->options,
                    .path = DEFAULT_RECORDING,
                    .command_line = argv - 1,
                    .event_options = &settings->event_options},
        .event_options = {.size = sizeof settings->event_options,
                          .flags = PERFLET_EVENT_CLOCK_FOR_CYCLES,
                          .resolve = perflet_vendor_event_resolve,
                          .adjust = adjust_event,
                          .context = settings},
    };
    for (int option;
         (option = cli_next_option(command, argc, argv,
                                   "+:ho:e:F:c:m:I::k:D:j:bdgqsWz" TARGETS_LETTERS, known)) >= 0;)
        take_option(settings, option == OPTION_KEEP_TIME ? read_keep(argv) : option);
    settings->command = argv + optind;
    record_files_complete(&settings->files, &settings->options);
    check_options(settings);
    if (settings->delay > 0)
        settings->options.flags |= PERFLET_RECORDER_PAUSED;
    if (settings->targets.duration > 0)
        settings->targets.duration += settings->delay;
    if (settings->options.flags & PERFLET_RECORDER_NO_COMMAND_LINES)
        settings->options.command_line = NULL;
    settings->options.events = settings->events.names;
}
