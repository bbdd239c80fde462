/* Reads the values of options. */
#include "common/cli.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

static const char *skip_spaces(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

static bool is_word(const char *text, const char *word)
{
    text = skip_spaces(text);
    return strncasecmp(text, word, strlen(word)) == 0 && !*skip_spaces(text + strlen(word));
}

char *cli_trim(char *text)
{
    text += skip_spaces(text) - text;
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

uint64_t cli_number(const char *option, const char *text, uint64_t step, uint64_t most)
{
    static const char *const suffixes[] = {"", "k", "m", "g"};

    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    bool valid = isdigit((unsigned char)*skip_spaces(text)) && !errno && number;
    for (size_t i = 0; valid && i < COUNT(suffixes); i++) {
        if (is_word(end, suffixes[i]) && number <= most)
            return number;
        valid = !__builtin_mul_overflow(number, step, &number);
    }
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

double cli_milliseconds(const char *option, const char *text)
{
    char *end;
    double number = strtod(text, &end);
    double seconds = is_word(end, "s") ? number : number / 1000;
    if (end != text && (is_word(end, "") || is_word(end, "ms") || is_word(end, "s")) &&
        seconds >= 0 && seconds <= INT32_MAX)
        return seconds;
    cli_usage("%s takes a number of milliseconds, not '%s'", option, text);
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

uint64_t cli_read_time(const char *text, double bare)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"us", 1e-6}, {"ms", 1e-3}, {"s", 1},    {"sec", 1},
                 {"m", 60},    {"min", 60},  {"h", 3600}, {"d", 86400}};
    char *unit;
    double number = strtod(text, &unit);
    unit += strspn(unit, " ");
    double scale = *unit ? 0 : bare;
    for (size_t i = 0; i < COUNT(units); i++)
        scale = strcasecmp(unit, units[i].name) == 0 ? units[i].seconds : scale;
    double seconds = number * scale;
    return seconds > 0 && seconds < INT32_MAX ? (uint64_t)(seconds * 1e9 + 0.5) : 0;
}

uint64_t cli_duration(const char *option, char *text)
{
    uint64_t nanoseconds = cli_read_time(cli_trim(text), 0);
    if (!nanoseconds)
        cli_usage("%s takes a time with its unit, such as 100ms or 2s; not '%s'", option, text);
    return nanoseconds;
}
