#include "cli.h"

#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list arguments)
{
    char line[2048] = "";
    vsnprintf(line, sizeof line, format, arguments);
    for (char *at = line; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = '?';
    fprintf(stderr, "perflet: %s\n", line);
}

void cli_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

int cli_fail(const struct perflet_error *error)
{
    cli_say("%s%s%s", error->message, *error->remedy ? "; " : "", error->remedy);
    return EXIT_FAILURE;
}

void cli_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    exit(EXIT_USAGE);
}

size_t cli_width(FILE *stream)
{
    struct winsize size;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}
