#include "common/cli.h"

#include "common/advice.h"

#include "../../src/format/json_writer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

void cli_write_name(FILE *stream, const char *name, const char *also)
{
    while (*name) {
        size_t plain = perflet_text_plain_length(name);
        size_t before_special = *also ? strcspn(name, also) : plain;
        name += fwrite(name, 1, plain < before_special ? plain : before_special, stream);
        if (ferror(stream) || !*name)
            break;
        fprintf(stream, "\\x%02x", (unsigned char)*name++);
    }
}

void cli_write_json(FILE *stream, const char *name)
{
    pfl_json_quote(&(struct pfl_json){.stream = stream, .keeps_controls = true}, name);
}

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list arguments)
{
    char line[2048] = "";
    vsnprintf(line, sizeof line, format, arguments);
    fputs("perflet: ", stderr);
    cli_write_name(stderr, line, "");
    fputc('\n', stderr);
}

void cli_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void cli_say_notice(const char *path, const char *notice)
{
    cli_say("%s%s%s%s", path ? path : "", path ? ": " : "", notice, cli_advice(notice));
}

int cli_fail(const struct perflet_error *error)
{
    cli_say("%s%s%s%s", error->message, *error->remedy ? "; " : "", error->remedy,
            cli_advice(error->remedy));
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

bool cli_has_color(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(refusal && *refusal) && terminal &&
           strcmp(terminal, "dumb") != 0;
}

int cli_finish(FILE *stream)
{
    bool failed = fflush(stream) != 0 || ferror(stream);
    if (failed && errno != EPIPE)
        cli_say("cannot write the output: %s", strerror(errno));
    if (stream != stdout)
        fclose(stream);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

void *cli_need(void *memory)
{
    if (!memory) {
        cli_say("out of memory");
        exit(EXIT_FAILURE);
    }
    return memory;
}

double cli_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
