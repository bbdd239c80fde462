/*
 * Conventions that hold for every perflet function.
 *
 * - A function that can fail returns a negative errno, and fills `error` unless that is NULL.
 * - An options struct starts with its own size, so that it can grow. Set it up with
 *   `struct perflet_x_options options = {.size = sizeof options};`. Zero in any other field means
 *   the default, and so does a NULL pointer to the whole struct.
 * - A struct that the library returns by pointer belongs to the library and may gain fields at its
 *   end. An enum may gain values.
 * - Every `close` function accepts NULL.
 * - A handle is used by one thread at a time. Separate handles share nothing.
 * - A notice is one line that tells the user what the library gave up, and why.
 * - "Since" names the release that added something. In a struct or an enum, it holds for the rest.
 */
#ifndef PERFLET_BASE_H
#define PERFLET_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define PERFLET_API extern "C" __attribute__((visibility("default")))
#else
#define PERFLET_API __attribute__((visibility("default")))
#endif

/* Why a call failed. Both texts are single lines that are safe to print on a terminal. */
struct perflet_error {
    int code;          /* a positive errno */
    char message[508]; /* what failed, and the cause */
    char remedy[512];  /* what the user could do about it; may be empty */
};

/*
 * Names from a measured program can hold any bytes. This tells how many leading bytes of `text` are
 * valid UTF-8 that a terminal shows as is; the byte after them ends the text or needs an escape.
 */
PERFLET_API size_t perflet_text_plain_length(const char *text);

/* The library's version, as "MAJOR.MINOR.PATCH". The string is static. */
PERFLET_API const char *perflet_version(void);

#endif
