#include "inspect/reading.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_ID = 20,
};

static const char help[] =
    "Usage: perflet buildid-list [OPTIONS] [FILE]\n"
    "\n"
    "Lists the binaries of a recording with their build ids, which identify their debug files.\n"
    "\n"
    "  -i, --input FILE       the recording (perf.data); - is stdin\n"
    "\n"
    "Example:\n"
    "  perflet buildid-list -i perf.data.old\n";

static int compare_lines(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* `printed` is a search tree of the lines so far. */
static void print_once(void **printed, struct perflet_bytes id, const char *path)
{
    char digits[2 * LARGEST_ID + 1] = "";
    for (size_t i = 0; i < id.size && i < LARGEST_ID; i++)
        snprintf(digits + 2 * i, 3, "%02x", ((const uint8_t *)id.data)[i]);
    char *line;
    int length = asprintf(&line, "%-*s %s", 2 * LARGEST_ID, digits, path);
    char **known = cli_need(length < 0 ? NULL : tsearch(line, printed, compare_lines));
    if (*known != line) {
        free(line);
        return;
    }
    cli_write_name(stdout, line, "");
    putchar('\n');
}

static int run(int argc, char **argv)
{
    static const struct option known[] = {
        {"input", required_argument, NULL, 'i'}, {"help", no_argument, NULL, 'h'}, {0}};
    const char *input = NULL;
    while (cli_next_option(&buildid_list_command, argc, argv, ":hi:", known) >= 0)
        input = optarg;
    input = cli_input(input, argc, argv);

    struct perflet_error error;
    struct perflet_reader *reader;
    if (perflet_reader_open(input, &reader, &error) < 0)
        return cli_fail(&error);

    /* Without a table, as in a pipe or an unfinished file, the ids are in the records. */
    void *printed = NULL;
    struct perflet_bytes id;
    const struct perflet_record *record;
    int result = 0;
    bool has_table = perflet_reader_build_id(reader, 0, &id);
    while (!has_table && (result = perflet_reader_next(reader, &record, &error)) > 0)
        if (record->type == PERF_RECORD_MMAP2 && record->mmap.build_id.size)
            print_once(&printed, record->mmap.build_id, record->mmap.filename);
    const char *path;
    for (size_t i = 0; (path = perflet_reader_build_id(reader, i, &id)); i++)
        print_once(&printed, id, path);
    if (!printed && result == 0)
        cli_say("%s holds no build ids", input);
    tdestroy(printed, free);
    return reading_finish(reader, result, &error);
}

const struct cli_command buildid_list_command = {
    "buildid-list", "list the binaries of a recording, with their build ids", help, run};
