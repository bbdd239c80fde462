/* A program that does one of several things, which its first argument names. */
#ifndef TESTS_PROGRAMS_WAYS_H
#define TESTS_PROGRAMS_WAYS_H

#include "program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double seconds = 0.3; /* or the second argument */

FRAME static void spin(long rounds)
{
    BUSY(rounds);
}

FRAME static void middle(void)
{
    FOR_SECONDS(seconds)
    spin(1000000);
}

/* Tells a test that waits for it. */
static inline void say_ready(void)
{
    fclose(fopen("ready", "w"));
}

struct way {
    const char *name;
    void (*run)(void);
};

// clang-format off
#define WAY(function) {#function, function}
// clang-format on

#define MAIN_WITH_WAYS(...)                                                   \
    int main(int argc, char **argv)                                           \
    {                                                                         \
        static const struct way ways[] = {__VA_ARGS__};                       \
        if (argc > 2)                                                         \
            seconds = strtod(argv[2], NULL);                                  \
        for (size_t i = 0; argc > 1 && i < sizeof ways / sizeof *ways; i++) { \
            if (strcmp(argv[1], ways[i].name) == 0) {                         \
                ways[i].run();                                                \
                return 0;                                                     \
            }                                                                 \
        }                                                                     \
        return 2;                                                             \
    }

#endif
