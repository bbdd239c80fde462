/* Spans and moments of time, as users write them. These exit on a mistake. */
#ifndef CLI_COMMON_TIMES_H
#define CLI_COMMON_TIMES_H

#include <stdint.h>

/* Such as 90s, 15m, 1h30m or 2 days; a bare number is seconds. Returns whole seconds above 0. */
uint64_t cli_span(const char *option, const char *text);

/*
 * A span before `now`, a time of day, a date with or without one, or @SECONDS. Without a zone it is
 * local time. Returns seconds since 1970.
 */
uint64_t cli_moment(const char *option, const char *text, uint64_t now);

#endif
