/* Reads the values of options. */
#include "common/cli.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

char *cli_skip_spaces(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return (char *)text;
}

static bool is_word(const char *text, const char *word)
{
    text = cli_skip_spaces(text);
    return strncasecmp(text, word, strlen(word)) == 0 && !*cli_skip_spaces(text + strlen(word));
}

char *cli_trim(char *text)
{
    text = cli_skip_spaces(text);
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
    return text;
}

int cli_choice(const char *option, const char *text, const char *const *choices)
{
    char all[256] = "";
    for (int i = 0; choices[i]; i++) {
        if (is_word(text, choices[i]))
            return i;
        const char *separator = choices[i + 1] ? ", " : " or ";
        snprintf(all + strlen(all), sizeof all - strlen(all), "%s%s", i ? separator : "",
                 choices[i]);
    }
    cli_usage("%s takes %s, not '%s'", option, all, text);
}

/* The power of `step` that a unit stands for, or 0. Only a size, in steps of 1024, may name bytes.
 */
static uint64_t scale_of(const char *unit, uint64_t step)
{
    static const char *const units[][3] = {
        {"", "b", "b"}, {"k", "kb", "kib"}, {"m", "mb", "mib"}, {"g", "gb", "gib"}};
    uint64_t scale = 1;
    for (size_t power = 0; power < COUNT(units); power++, scale *= step)
        for (size_t i = 0; i < (step == 1024 ? COUNT(units[0]) : 1); i++)
            if (is_word(unit, units[power][i]))
                return scale;
    return 0;
}

uint64_t cli_size_unit(const char *text)
{
    return is_word(text, "") ? 0 : scale_of(text, 1024);
}

uint64_t cli_number(const char *option, const char *text, uint64_t step, uint64_t most)
{
    char *unit;
    errno = 0;
    uint64_t number = strtoull(text, &unit, 10);
    if (isdigit((unsigned char)*cli_skip_spaces(text)) && !errno &&
        !__builtin_mul_overflow(number, scale_of(unit, step), &number) && number && number <= most)
        return number;
    cli_usage("%s takes a whole number from 1 to %" PRIu64 ", not '%s'", option, most, text);
}

double cli_decimal(const char *option, const char *text, const char *unit, double most)
{
    char *end;
    double number = strtod(text, &end);
    if (end != text && (is_word(end, "") || is_word(end, unit)) && number >= 0 && number <= most)
        return number;
    cli_usage("%s takes a number from 0 to %g, not '%s'", option, most, text);
}

const char *cli_directory(const char *option, const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
        cli_usage("%s takes a directory, and '%s' is none", option, path);
    return path;
}

char *cli_join(const char *list, const char *item)
{
    char *joined;
    int length = asprintf(&joined, "%s%s%s", list ? list : "", list ? "," : "", item);
    free((char *)list);
    return cli_need(length < 0 ? NULL : joined);
}

const char *cli_input(const char *given, int argc, char **argv)
{
    if (!given)
        given = optind < argc ? argv[optind++] : "perf.data";
    if (optind < argc)
        cli_usage("%s reads one recording, so '%s' is one word too many", argv[0], argv[optind]);
    return given;
}
