#include "inspect/reading.h"
#include "inspect/record_fields.h"

enum {
    OPTION_ATTRS = 256,
};

static const char help[] =
    "Usage: perflet dump [OPTIONS] [FILE]\n"
    "\n"
    "Prints every record of a recording with all its fields, one to a line, in order of time.\n"
    "\n"
    "  -i, --input FILE       the recording (perf.data); - is stdin\n"
    "  -j, --json             an object for each record\n"
    "      --attrs            print the events and their attributes instead\n"
    "\n"
    "Example:\n"
    "  perflet dump --json | jq 'select(.type == \"SAMPLE\").regs_intr'\n";

static int run(int argc, char **argv)
{
    static const struct option known[] = {
        {"input", required_argument, NULL, 'i'},
        {"json", no_argument, NULL, 'j'},
        {"attrs", no_argument, NULL, OPTION_ATTRS},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct describer describer = {0};
    const char *input = NULL;
    bool only_attrs = false;
    for (int option; (option = cli_next_option(&dump_command, argc, argv, ":hi:j", known)) >= 0;) {
        input = option == 'i' ? optarg : input;
        describer.out.is_json |= option == 'j';
        only_attrs |= option == OPTION_ATTRS;
    }

    struct perflet_error error;
    struct perflet_reader *reader;
    if (perflet_reader_open(cli_input(input, argc, argv), &reader, &error) < 0)
        return cli_fail(&error);
    describer.tracepoints.reader = reader;
    describer.machine = perflet_reader_machine(reader);
    for (size_t i = 0; only_attrs && perflet_reader_event(reader, i); i++)
        field_event(&describer.out, perflet_reader_event(reader, i));

    const struct perflet_record *record;
    int result = 0;
    while (!only_attrs && !ferror(stdout) &&
           (result = perflet_reader_next(reader, &record, &error)) > 0)
        describe_record(&describer, perflet_reader_event(reader, record->event), record);
    tracepoints_free(&describer.tracepoints);
    return reading_finish(reader, result, &error);
}

const struct cli_command dump_command = {"dump", "print every record of a recording", help, run};
