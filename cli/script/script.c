#include "script/script.h"

#include "common/cli.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
    OPTION_SYMFS = 256,
    OPTION_DEBUG_DIR,
    OPTION_INLINE,
    OPTION_NO_INLINE,
    OPTION_NS,
    OPTION_MAX_STACK,
    OPTION_HEADER,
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
    "      --header           begin with comments on the machine and the events\n"
    "      --symfs DIR        the recorded machine's files are below DIR\n"
    "      --debug-dir DIRS   look here too for separate debug files; colons separate\n"
    "\n"
    "Example:\n"
    "  perflet script | stackcollapse-perf.pl | flamegraph.pl > flame.svg\n";

struct request {
    const char *input;
    struct field_choice fields;
    struct perflet_samples_options options;
    bool hides_stacks, has_header;
};

static void read_options(int argc, char **argv, struct request *request, struct script *script)
{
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
        {"max-stack", required_argument, NULL, OPTION_MAX_STACK},
        {"header", no_argument, NULL, OPTION_HEADER},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option;
         (option = cli_next_option(&script_command, argc, argv, ":hi:F:Gf", known)) >= 0;) {
        if (option == 'i')
            request->input = optarg;
        else if (option == 'F')
            fields_choose(&request->fields, optarg);
        else if (option == OPTION_SYMFS)
            request->options.root_directory = optarg;
        else if (option == OPTION_DEBUG_DIR)
            request->options.debug_directories = optarg;
        else if (option == OPTION_INLINE || option == OPTION_NO_INLINE)
            script->hides_inlined = option == OPTION_NO_INLINE;
        else if (option == OPTION_MAX_STACK)
            script->most_frames = (size_t)cli_number("--max-stack", optarg, 1000, UINT32_MAX);
        request->hides_stacks |= option == 'G';
        request->has_header |= option == OPTION_HEADER;
        script->in_nanoseconds |= option == OPTION_NS;
    }
    request->input = cli_input(request->input, argc, argv);

    struct stat status;
    const char *root = request->options.root_directory;
    if (root && (stat(root, &status) < 0 || !S_ISDIR(status.st_mode)))
        cli_usage("--symfs takes a directory, which '%s' is not", root);
}

/* Also spares the library the work for whatever no event prints. */
static void describe_events(struct script *script, struct request *request)
{
    size_t count = 0;
    size_t width = 0;
    for (const struct perflet_event *event; (event = perflet_reader_event(script->reader, count));
         count++)
        width = strlen(event->name) > width ? strlen(event->name) : width;

    script->events = cli_need(calloc(count + 1, sizeof *script->events));
    request->options.flags = PERFLET_SAMPLES_NO_NAMES | PERFLET_SAMPLES_NO_STACKS;
    for (size_t i = 0; i < count; i++) {
        struct script_event *shown = &script->events[i];
        shown->event = perflet_reader_event(script->reader, i);
        shown->has_stack =
            !request->hides_stacks && (shown->event->attr->sample_type & PERF_SAMPLE_CALLCHAIN);
        shown->fields = fields_of_event(&request->fields, shown->event->attr, shown->has_stack);
        buffer_name(&shown->label, shown->event->name, width);
        buffer_text(&shown->label, ": ");
        if (shown->fields & (FIELD_SYM | FIELD_SRCLINE | FIELD_BRSTACKSYM))
            request->options.flags &= ~(uint32_t)PERFLET_SAMPLES_NO_NAMES;
        if (shown->has_stack && (shown->fields & FIELD_IP))
            request->options.flags &= ~(uint32_t)PERFLET_SAMPLES_NO_STACKS;
    }
}

static void print_header(struct script *script)
{
    buffer_text(&script->out, "# ========\n# arch : ");
    buffer_name(&script->out, perflet_reader_machine(script->reader), 0);
    for (const struct script_event *shown = script->events; shown->event; shown++) {
        buffer_text(&script->out, "\n# event : name = ");
        buffer_name(&script->out, shown->event->name, 0);
    }
    buffer_text(&script->out, "\n# ========\n#\n");
}

static int print_samples(struct script *script)
{
    struct perflet_error error;
    const struct perflet_named_sample *sample;
    int result;
    setvbuf(stdout, NULL, _IONBF, 0);
    do {
        result = perflet_samples_next(script->samples, &sample, &error);
        if (result > 0)
            script_print(script, sample);
        if (script->out.length >= (result > 0 ? WRITE_SIZE : 1)) {
            fwrite(script->out.text, 1, script->out.length, stdout);
            script->out.length = 0;
        }
    } while (result > 0 && !ferror_unlocked(stdout));

    int status = cli_finish(stdout);
    for (size_t i = 0; perflet_reader_notice(script->reader, i); i++)
        cli_say("%s", perflet_reader_notice(script->reader, i));
    for (size_t i = 0; perflet_samples_notice(script->samples, i); i++)
        cli_say("%s", perflet_samples_notice(script->samples, i));
    return result < 0 ? cli_fail(&error) : status;
}

static int run(int argc, char **argv)
{
    struct request request = {.options.size = sizeof request.options};
    struct script script = {.most_frames = SIZE_MAX};
    struct perflet_reader *reader;
    struct perflet_error error;
    read_options(argc, argv, &request, &script);
    if (perflet_reader_open(request.input, &reader, &error) < 0)
        return cli_fail(&error);
    script.tracepoints.reader = script.reader = reader;
    describe_events(&script, &request);
    if (request.has_header)
        print_header(&script);

    int status = EXIT_FAILURE;
    const char *missing = fields_missing(&request.fields, reader);
    if (missing)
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
    tracepoints_free(&script.tracepoints);
    perflet_samples_close(script.samples);
    perflet_reader_close(reader);
    return status;
}

const struct cli_command script_command = {"script", "print each sample, as perf script does", help,
                                           run};
