/* Spans and moments of time, as users write them. */
#ifndef CLI_COMMON_TIMES_H
#define CLI_COMMON_TIMES_H

#include <stdint.h>

/*
 * The seconds of a span such as 100ms, 1.5 s, 1h30m or 2 days, or -1 for any other text. A number
 * alone is so many times `bare` seconds; with 0 it needs a unit.
 */
double cli_read_span(const char *text, double bare);

/* Likewise, but 0 for any other text. */
uint64_t cli_read_nanoseconds(const char *text, double bare);

/* The rest read the value of an option, and exit on a mistake. */

/* Seconds above 0. A number alone is seconds. */
double cli_seconds(const char *option, const char *text);

/* Seconds, which may be 0. A number alone is milliseconds. */
double cli_milliseconds(const char *option, const char *text);

/* Nanoseconds above 0. The number needs a unit. */
uint64_t cli_duration(const char *option, const char *text);

/* Whole seconds above 0. A number alone is seconds. */
uint64_t cli_span(const char *option, const char *text);

/*
 * A span before `now`, a time of day, a date with or without one, or @SECONDS. Without a zone it is
 * local time. Returns seconds since 1970.
 */
uint64_t cli_moment(const char *option, const char *text, uint64_t now);

#endif
