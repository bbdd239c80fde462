/* The options of perf that perflet does not implement: those it ignores, and those it refuses. */
#ifndef CLI_COMMON_PERF_OPTIONS_H
#define CLI_COMMON_PERF_OPTIONS_H

#include <stdbool.h>

struct perf_options {
    const char *commands; /* with spaces between them */
    bool is_accepted;
    /* With spaces too. An accepted one ends in "=" if it takes a value, and in "[=]" if it may. */
    const char *spellings;
    const char *reason; /* why they make no difference, or what to do instead */
};

/* Ends with a row of zeros. */
extern const struct perf_options perf_options[];

#endif
