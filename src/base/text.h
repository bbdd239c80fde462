/* Text that came from outside: typed by a user, or named by a profiled program. */
#ifndef PFL_BASE_TEXT_H
#define PFL_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

/*
 * How many leading bytes of `text` are valid UTF-8 that a terminal shows as is. The byte after
 * them is the terminator, or needs an escape.
 */
size_t pfl_text_plain_length(const char *text);

/* Formats one line that is safe to print: other bytes become \xNN. It is cut to fit. */
void pfl_text_format(char *line, size_t capacity, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

/* Cuts white space from both ends, in place. */
char *pfl_text_trim(char *text);

bool pfl_text_starts_with(const char *text, const char *prefix);

/* What follows the last slash. */
const char *pfl_text_base_name(const char *path);

#endif
