#include "common/times.h"

#include "common/cli.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define LONGEST_SPAN 1e10 /* in seconds; its nanoseconds fit into 64 bits */

enum {
    LONGEST_TEXT = 64,
};

static const struct {
    const char *spellings;
    double seconds;
} units[] = {
    {" us usec ", 1e-6},
    {" ms msec ", 1e-3},
    {" s sec secs second seconds ", 1},
    {" m min mins minute minutes ", 60},
    {" h hr hrs hour hours ", 3600},
    {" d day days ", 86400},
    {" w week weeks ", 7 * 86400},
};

static char *tidy(char copy[static LONGEST_TEXT], const char *text)
{
    snprintf(copy, LONGEST_TEXT, "%s", cli_skip_spaces(text));
    for (char *at = copy; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return cli_trim(copy);
}

/* 0 for a word that is no unit. */
static double seconds_of_unit(const char *unit, size_t length)
{
    char word[16];
    snprintf(word, sizeof word, " %.*s ", (int)length, unit);
    for (size_t i = 0; i < COUNT(units); i++)
        if (strstr(units[i].spellings, word))
            return units[i].seconds;
    return 0;
}

/* Moves `*text` past numbers with units. Returns their seconds, or 0 if there are none. */
static double take_span(const char **text)
{
    for (double seconds = 0;;) {
        char *end;
        double number = strtod(*text, &end);
        const char *unit = cli_skip_spaces(end);
        size_t length = strspn(unit, LETTERS);
        double scale = seconds_of_unit(unit, length);
        if (end == *text || number < 0 || scale == 0)
            return seconds;
        seconds += number * scale;
        *text = cli_skip_spaces(unit + length);
    }
}

double cli_read_span(const char *text, double bare)
{
    char copy[LONGEST_TEXT];
    const char *rest = tidy(copy, text);
    char *end;
    double number = strtod(rest, &end);
    if (!*rest || (!*end && bare == 0))
        return -1;
    bool is_bare = !*end;
    double seconds = is_bare ? number * bare : take_span(&rest);
    return (is_bare || !*rest) && seconds >= 0 && seconds <= LONGEST_SPAN ? seconds : -1;
}

uint64_t cli_read_nanoseconds(const char *text, double bare)
{
    double seconds = cli_read_span(text, bare);
    return seconds > 0 ? (uint64_t)(seconds * 1e9 + 0.5) : 0;
}

double cli_seconds(const char *option, const char *text)
{
    double seconds = cli_read_span(text, 1);
    if (seconds <= 0)
        cli_usage("%s takes more than 0 seconds, or a time such as 500ms or 2m; not '%s'", option,
                  text);
    return seconds;
}

double cli_milliseconds(const char *option, const char *text)
{
    double seconds = cli_read_span(text, 1e-3);
    if (seconds < 0)
        cli_usage("%s takes a number of milliseconds, not '%s'", option, text);
    return seconds;
}

uint64_t cli_duration(const char *option, const char *text)
{
    uint64_t nanoseconds = cli_read_nanoseconds(text, 0);
    if (!nanoseconds)
        cli_usage("%s takes a time with its unit, such as 100ms or 2s; not '%s'", option, text);
    return nanoseconds;
}

uint64_t cli_span(const char *option, const char *text)
{
    double seconds = cli_read_span(text, 1);
    if (seconds < 1 || seconds > INT32_MAX || seconds != (double)(uint64_t)seconds)
        cli_usage("%s takes whole seconds, or a time such as 90s, 15m, 12h or 7d; not '%s'", option,
                  text);
    return (uint64_t)seconds;
}

/* Reads a time of day into `time`, and returns what follows it; or `text` if there is none. */
static const char *read_clock(const char *text, struct tm *time)
{
    struct tm read = *time;
    const char *rest = strptime(text, "%H:%M", &read);
    if (!rest)
        return text;
    rest = strptime(rest, ":%S", &read) ?: rest;
    if (*rest == '.')
        rest += 1 + strspn(rest + 1, "0123456789");
    *time = read;
    return rest + strspn(rest, " ");
}

/* -1 for a text that is no zone, or a day that does not exist. `*is_repeated` as clocks go back. */
static time_t in_zone(struct tm time, const char *zone, bool *is_repeated)
{
    struct tm offset = {0};
    struct tm normal = time;
    time_t universal = timegm(&normal);
    if (normal.tm_mday != time.tm_mday)
        return -1;
    if (strcmp(zone, "z") == 0 || strcmp(zone, "utc") == 0 || strcmp(zone, "gmt") == 0)
        return universal;
    if (*zone)
        return (zone = strptime(zone, "%z", &offset)) && !*zone ? universal - offset.tm_gmtoff : -1;

    time_t found = -1;
    for (int is_summer = 0; is_summer < 2; is_summer++) {
        normal = time;
        normal.tm_isdst = is_summer;
        time_t local = mktime(&normal);
        if (normal.tm_hour != time.tm_hour || normal.tm_min != time.tm_min)
            continue;
        *is_repeated = found >= 0 && found != local;
        found = local;
    }
    return found;
}

/* A time of day without a date is the last such moment. */
static time_t read_date(const char *text, time_t now, bool *is_repeated)
{
    struct tm time = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &time);
    if (rest) {
        rest += strspn(rest, " t");
        const char *zone = read_clock(rest, &time);
        return in_zone(time, zone, is_repeated);
    }
    time_t moment = -1;
    for (time_t day = now + 86400; day >= now - 86400 && (moment < 0 || moment > now);
         day -= 86400) {
        localtime_r(&day, &time);
        time.tm_sec = 0;
        const char *zone = read_clock(text, &time);
        moment = zone == text ? -1 : in_zone(time, zone, is_repeated);
    }
    return moment;
}

uint64_t cli_moment(const char *option, const char *text, uint64_t now)
{
    char copy[LONGEST_TEXT];
    const char *word = tidy(copy, text);
    if (strcmp(word, "now") == 0)
        return now + 1;
    if (*word == '@')
        return cli_number(option, word + 1, 1000, UINT32_MAX);

    const char *rest = word + (*word == '-');
    double span = take_span(&rest);
    if (span > 0 && (!*rest || strcmp(rest, "ago") == 0))
        return span < (double)now ? now - (uint64_t)span : 1;

    bool is_repeated = false;
    time_t moment = read_date(word, (time_t)now, &is_repeated);
    if (is_repeated)
        cli_usage("'%s' came twice, as the clocks went back; add its zone, such as +02:00", text);
    if (moment <= 0)
        cli_usage("%s takes a time ago (15m, 2h, 7d), a time of day (14:05), a date and time "
                  "(2026-03-01 14:05, with Z or +01:00 unless it is local) or @SECONDS; not '%s'",
                  option, text);
    return (uint64_t)moment;
}
