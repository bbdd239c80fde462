/* What the commands that print a reader's contents share. */
#ifndef CLI_INSPECT_READING_H
#define CLI_INSPECT_READING_H

#include "common/cli.h"

#include <perflet/reader.h>

/*
 * Flushes stdout, says the reader's notices and closes it. `result` and `error` are those of the
 * last read. Returns the exit status.
 */
static inline int reading_finish(struct perflet_reader *reader, int result,
                                 const struct perflet_error *error)
{
    int status = cli_finish(stdout);
    for (size_t i = 0; perflet_reader_notice(reader, i); i++)
        cli_say("%s", perflet_reader_notice(reader, i));
    perflet_reader_close(reader);
    return result < 0 ? cli_fail(error) : status;
}

#endif
