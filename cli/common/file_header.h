/* What --header prints: a recording's machine, command line and events, as comment lines. */
#ifndef CLI_COMMON_FILE_HEADER_H
#define CLI_COMMON_FILE_HEADER_H

#include <perflet/reader.h>

#include <stdio.h>

void cli_print_header(const struct perflet_reader *reader, FILE *stream);

#endif
