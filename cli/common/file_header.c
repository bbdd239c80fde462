#include "common/file_header.h"

#include "common/cli.h"

static void print_comment(FILE *stream, const char *name, const char *start, const char *value)
{
    fprintf(stream, "# %s : %s", name, start);
    cli_write_name(stream, value, "");
    fputc('\n', stream);
}

void cli_print_header(const struct perflet_reader *reader, FILE *stream)
{
    fputs("# ========\n", stream);
    const struct perflet_fact *fact;
    for (size_t i = 0; (fact = perflet_reader_fact(reader, i)); i++)
        print_comment(stream, fact->name, "", fact->value);
    const struct perflet_event *event;
    for (size_t i = 0; (event = perflet_reader_event(reader, i)); i++)
        print_comment(stream, "event", "name = ", event->name);
    fputs("# ========\n#\n", stream);
}
