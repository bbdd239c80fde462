#include "script/script.h"

#include "common/advice.h"
#include "common/cli.h"
#include "common/file_header.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    OPTION_SYMFS = 256,
    OPTION_DEBUG_DIR,
    OPTION_INLINE,
    OPTION_NO_INLINE,
    OPTION_NS,
    OPTION_MAX_STACK,
    OPTION_HEADER,
    OPTION_HEADER_ONLY,
    OPTION_RELTIME,
    OPTION_DELTATIME,
    OPTION_FULL_SOURCE_PATH,
    OPTION_SHOW = 0x200,   /* plus the kind of records */
    OPTION_SELECT = 0x400, /* plus the key */
    WRITE_SIZE = 64 << 10,
};

static const char help[] =
    "Usage: perflet script [OPTIONS] [FILE]\n"
    "\n"
    "Prints each sample with its stack as 'perf script' does, for the tools that read that.\n"
    "\n"
    "  -i, --input FILE       the recording (perf.data); - is stdin\n"
    "  -F, --fields LIST      what to print, or with + and - what to add and leave out:\n"
    "                         comm pid tid cpu misc time period event trace addr data_src weight\n"
    "                         ins_lat ip sym symoff dso srcline iregs uregs brstack brstacksym\n"
    "                         brstackoff phys_addr data_page_size code_page_size\n"
    "                         After hw:, sw:, trace:, cache:, raw: or break: it is for such "
    "events\n"
    "  -G, --hide-call-graph  print only the sampled address\n"
    "      --max-stack N      print at most so many frames (all)\n"
    "      --no-inline        leave out inlined functions\n"
    "      --ns               give times in nanoseconds\n"
    "      --reltime          give times since the first sample; --deltatime: since the last\n"
    "      --full-source-path  give the directories in srcline too\n"
    "      --header           begin with comments on the machine and the events\n"
    "      --header-only      print only those\n"
    "      --show-task-events  print forks, exits and new names too. Likewise --show-mmap-events,\n"
    "                         --show-switch-events and --show-lost-events\n"
    "      --symfs DIR        the recorded machine's files are below DIR\n"
    "      --debug-dir DIRS   look here too for separate debug files; colons separate\n"
    "\n"
    "Which samples:\n"
    "      --time FROM,TO     in seconds as they are printed; either may be left out\n"
    "                         or parts of the recording: 0%-10%, or 10%/2 for the second tenth\n"
    "      --pid LIST         only these processes\n"
    "      --tid LIST         only these threads\n"
    "  -c, --comms LIST       only threads with these names\n"
    "  -C, --cpu LIST         only these CPUs, such as 0-3,8\n"
    "  -S, --symbols LIST     only samples in these functions\n"
    "      --dsos LIST        only samples in these binaries\n"
    "\n"
    "Example:\n"
    "  perflet script | stackcollapse-perf.pl | flamegraph.pl > flame.svg\n";

struct script_request {
    const char *input;
    struct field_choice fields;
    struct perflet_samples_options options;
    bool hides_stacks, has_header, is_header_only;
};

static const struct option known[] = {
    {"input", required_argument, NULL, 'i'},
    {"fields", required_argument, NULL, 'F'},
    {"hide-call-graph", no_argument, NULL, 'G'},
    {"force", no_argument, NULL, 'f'}, /* perf needs it for another user's file */
    {"symfs", required_argument, NULL, OPTION_SYMFS},
    {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
    {"inline", no_argument, NULL, OPTION_INLINE},
    {"no-inline", no_argument, NULL, OPTION_NO_INLINE},
    {"ns", no_argument, NULL, OPTION_NS},
    {"reltime", no_argument, NULL, OPTION_RELTIME},
    {"deltatime", no_argument, NULL, OPTION_DELTATIME},
    {"full-source-path", no_argument, NULL, OPTION_FULL_SOURCE_PATH},
    {"max-stack", required_argument, NULL, OPTION_MAX_STACK},
    {"header", no_argument, NULL, OPTION_HEADER},
    {"header-only", no_argument, NULL, OPTION_HEADER_ONLY},
    {"show-task-events", no_argument, NULL, OPTION_SHOW + SIDE_TASKS},
    {"show-mmap-events", no_argument, NULL, OPTION_SHOW + SIDE_MAPPINGS},
    {"show-switch-events", no_argument, NULL, OPTION_SHOW + SIDE_SWITCHES},
    {"show-lost-events", no_argument, NULL, OPTION_SHOW + SIDE_LOSSES},
    {"time", required_argument, NULL, OPTION_SELECT + BY_TIME},
    {"pid", required_argument, NULL, OPTION_SELECT + BY_PID},
    {"tid", required_argument, NULL, OPTION_SELECT + BY_TID},
    {"comms", required_argument, NULL, 'c'},
    {"cpu", required_argument, NULL, 'C'},
    {"symbols", required_argument, NULL, 'S'},
    {"dsos", required_argument, NULL, OPTION_SELECT + BY_BINARY},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static void take_option(int option, struct script_request *request, struct script *script)
{
    if (option == 'i')
        request->input = optarg;
    else if (option == 'F')
        fields_choose(&request->fields, optarg);
    else if (option == OPTION_SYMFS)
        request->options.root_directory = cli_directory("--symfs", optarg);
    else if (option == OPTION_DEBUG_DIR)
        request->options.debug_directories = optarg;
    else if (option == OPTION_INLINE || option == OPTION_NO_INLINE)
        script->hides_inlined = option == OPTION_NO_INLINE;
    else if (option == OPTION_MAX_STACK)
        script->most_frames = (size_t)cli_number("--max-stack", optarg, 1000, UINT32_MAX);
    else if (option == OPTION_RELTIME || option == OPTION_DELTATIME)
        script->origin = option == OPTION_RELTIME ? SINCE_FIRST_SAMPLE : SINCE_PREVIOUS_SAMPLE;
    else if (option == 'c' || option == 'C' || option == 'S')
        selection_add(&script->selection,
                      option == 'c'   ? BY_COMM
                      : option == 'C' ? BY_CPU
                                      : BY_SYMBOL,
                      optarg);
    else if (option >= OPTION_SELECT)
        selection_add(&script->selection, (enum selection_key)(option - OPTION_SELECT), optarg);
    else if (option >= OPTION_SHOW)
        script->side_records |= (uint32_t)(option - OPTION_SHOW);
    request->hides_stacks |= option == 'G';
    request->has_header |= option == OPTION_HEADER || option == OPTION_HEADER_ONLY;
    request->is_header_only |= option == OPTION_HEADER_ONLY;
    script->in_nanoseconds |= option == OPTION_NS;
    script->has_whole_paths |= option == OPTION_FULL_SOURCE_PATH;
}

static void read_options(int argc, char **argv, struct script_request *request,
                         struct script *script)
{
    for (int option;
         (option = cli_next_option(&script_command, argc, argv, ":hi:F:Gfc:C:S:", known)) >= 0;)
        take_option(option, request, script);
    script->origin_time = script->origin == SINCE_BOOT ? 0 : UINT64_MAX;
    request->input = cli_input(request->input, argc, argv);
}

/* Also spares the library the work for whatever no event prints. */
static void describe_events(struct script *script, struct script_request *request)
{
    size_t count = 0;
    size_t width = 0;
    for (const struct perflet_event *event; (event = perflet_reader_event(script->reader, count));
         count++)
        width = strlen(event->name) > width ? strlen(event->name) : width;

    script->events = cli_need(calloc(count + 1, sizeof *script->events));
    request->options.flags = PERFLET_SAMPLES_NO_NAMES | PERFLET_SAMPLES_NO_STACKS |
                             (script->side_records ? PERFLET_SAMPLES_ALL_RECORDS : 0);
    for (size_t i = 0; i < count; i++) {
        struct script_event *shown = &script->events[i];
        shown->event = perflet_reader_event(script->reader, i);
        shown->has_stack =
            !request->hides_stacks && (shown->event->attr->sample_type & PERF_SAMPLE_CALLCHAIN);
        shown->fields = fields_of_event(&request->fields, shown->event->attr, shown->has_stack);
        buffer_name(&shown->label, shown->event->name, width);
        buffer_text(&shown->label, ": ");
        if ((shown->fields & (FIELD_SYM | FIELD_SRCLINE | FIELD_BRSTACKSYM)) ||
            script->selection.counts[BY_SYMBOL])
            request->options.flags &= ~(uint32_t)PERFLET_SAMPLES_NO_NAMES;
        if (shown->has_stack && (shown->fields & FIELD_IP))
            request->options.flags &= ~(uint32_t)PERFLET_SAMPLES_NO_STACKS;
    }
}

/* The name of a field that the options need, though no event has it; or NULL. */
static const char *find_missing_field(const struct script *script,
                                      const struct script_request *request)
{
    uint64_t recorded = 0;
    for (const struct script_event *shown = script->events; shown->event; shown++)
        recorded |= shown->event->attr->sample_type;
    if (script->selection.counts[BY_CPU] && !(recorded & PERF_SAMPLE_CPU))
        return "cpu";
    if (script->selection.counts[BY_TIME] && !(recorded & PERF_SAMPLE_TIME))
        return "time";
    return fields_missing(&request->fields, script->reader);
}

/* How many samples were read and chosen, and when the first and the last were taken. */
struct sample_tally {
    uint64_t read, chosen, first, last;
};

static void take_sample(struct script *script, const struct perflet_named_sample *sample,
                        struct sample_tally *tally)
{
    tally->first = tally->read++ ? tally->first : sample->record->time;
    tally->last = sample->record->time;
    if (selection_has_sample(&script->selection, script->samples, sample)) {
        tally->chosen++;
        script_print(script, sample);
    }
}

static int print_samples(struct script *script)
{
    struct perflet_error error;
    const struct perflet_named_sample *sample;
    struct sample_tally tally = {0};
    int result;
    do {
        result = perflet_samples_next(script->samples, &sample, &error);
        if (result > 0 && sample->record->type == PERF_RECORD_SAMPLE)
            take_sample(script, sample, &tally);
        else if (result > 0)
            script_print_side_record(script, sample);
        if (script->out.length >= (result > 0 ? WRITE_SIZE : 1)) {
            fwrite(script->out.text, 1, script->out.length, stdout);
            script->out.length = 0;
        }
    } while (result > 0 && !ferror_unlocked(stdout));

    int status = cli_finish(stdout);
    if (tally.read && !tally.chosen)
        cli_say("none of the %" PRIu64 " samples, from %.6f to %.6f s, passes the filters",
                tally.read, (double)tally.first / 1e9, (double)tally.last / 1e9);
    for (size_t i = 0; perflet_reader_notice(script->reader, i); i++)
        cli_say("%s", perflet_reader_notice(script->reader, i));
    for (size_t i = 0; perflet_samples_notice(script->samples, i); i++)
        cli_say_notice(NULL, perflet_samples_notice(script->samples, i));
    return result < 0 ? cli_fail(&error) : status;
}

static int run(int argc, char **argv)
{
    struct script_request request = {.options.size = sizeof request.options};
    struct script script = {.most_frames = SIZE_MAX};
    struct perflet_reader *reader;
    struct perflet_error error;
    read_options(argc, argv, &request, &script);
    if (selection_fix_times(&script.selection, request.input, &error) < 0 ||
        perflet_reader_open(request.input, &reader, &error) < 0) {
        selection_free(&script.selection);
        return cli_fail(&error);
    }
    script.tracepoints.reader = script.reader = reader;
    describe_events(&script, &request);
    setvbuf(stdout, NULL, _IONBF, 0); /* `out` is the buffer */
    if (request.has_header)
        cli_print_header(reader, stdout);

    int status = EXIT_FAILURE;
    const char *missing = find_missing_field(&script, &request);
    if (request.is_header_only)
        status = cli_finish(stdout);
    else if (missing)
        cli_say("the samples in %s were recorded without the field '%s'", request.input, missing);
    else if (perflet_samples_open(reader, &request.options, &script.samples, &error) < 0)
        cli_fail(&error);
    else
        status = print_samples(&script);

    for (struct script_event *shown = script.events; shown->event; shown++)
        free(shown->label.text);
    free(script.events);
    free(script.out.text);
    free(script.place_text.text);
    free(script.places);
    selection_free(&script.selection);
    tracepoints_free(&script.tracepoints);
    perflet_samples_close(script.samples);
    perflet_reader_close(reader);
    return status;
}

const struct cli_command script_command = {"script", "print each sample, as perf script does", help,
                                           run};
