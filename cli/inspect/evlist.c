#include "common/field_writer.h"
#include "inspect/reading.h"

#include <inttypes.h>

static const char help[] = "Usage: perflet evlist [OPTIONS] [FILE]\n"
                           "\n"
                           "Lists the events of a recording.\n"
                           "\n"
                           "  -i, --input FILE       the recording (perf.data); - is stdin\n"
                           "  -F, --freq             with their frequency or period\n"
                           "  -g, --group            with braces around each group\n"
                           "  -v, --verbose          with each attribute that is not 0\n"
                           "\n"
                           "Example:\n"
                           "  perflet evlist -F\n";

static void print_attributes(const struct perf_event_attr *attr)
{
    const char *field;
    const char *separator = ":";
    for (size_t i = 0; (field = perflet_attr_field(i)); i++) {
        uint64_t value = 0;
        perflet_attr_get(attr, field, &value);
        if (!value)
            continue;
        printf(field_is_bit_mask(field) ? "%s %s: %#" PRIx64 : "%s %s: %" PRIu64, separator, field,
               value);
        separator = ",";
    }
}

static void print_events(const struct perflet_reader *reader, bool in_groups, bool with_rate,
                         bool with_attributes)
{
    const struct perflet_event *event;
    for (size_t i = 0; (event = perflet_reader_event(reader, i)); i++) {
        const struct perflet_event *next = perflet_reader_event(reader, i + 1);
        bool is_member = in_groups && event->leader != i;
        bool goes_on = in_groups && next && next->leader == event->leader;
        fputs(is_member ? "," : goes_on ? "{" : "", stdout);
        cli_write_name(stdout, event->name, "");
        if (with_attributes)
            print_attributes(event->attr);
        else if (with_rate)
            printf(": sample_%s=%" PRIu64, event->attr->freq ? "freq" : "period",
                   (uint64_t)event->attr->sample_period);
        fputs(goes_on ? "" : is_member ? "}\n" : "\n", stdout);
    }
}

static int run(int argc, char **argv)
{
    static const struct option known[] = {
        {"input", required_argument, NULL, 'i'}, {"freq", no_argument, NULL, 'F'},
        {"group", no_argument, NULL, 'g'},       {"verbose", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},        {0},
    };
    const char *input = NULL;
    bool in_groups = false;
    bool with_rate = false;
    bool with_attributes = false;
    for (int option;
         (option = cli_next_option(&evlist_command, argc, argv, ":hi:Fgv", known)) >= 0;) {
        input = option == 'i' ? optarg : input;
        in_groups |= option == 'g';
        with_rate |= option == 'F';
        with_attributes |= option == 'v';
    }
    if (in_groups && (with_rate || with_attributes))
        cli_usage("-g goes with neither -F nor -v");

    struct perflet_error error;
    struct perflet_reader *reader;
    if (perflet_reader_open(cli_input(input, argc, argv), &reader, &error) < 0)
        return cli_fail(&error);
    print_events(reader, in_groups, with_rate, with_attributes);
    return reading_finish(reader, 0, NULL);
}

const struct cli_command evlist_command = {"evlist", "list the events of a recording", help, run};
