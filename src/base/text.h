/* Text that came from outside: typed by a user, or named by a profiled program. */
#ifndef PFL_BASE_TEXT_H
#define PFL_BASE_TEXT_H

#include <perflet/base.h>

#include <stdarg.h>

/* Formats one line that is safe to print: other bytes become \xNN. It is cut to fit. */
void pfl_text_format(char *line, size_t capacity, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

/* Cuts white space from both ends, in place. */
char *pfl_text_trim(char *text);

/* These work in place, and return `text`. */
char *pfl_text_lower(char *text);
char *pfl_text_drop_spaces(char *text);

/* Reads a whole text as a decimal number, or a hexadecimal one after 0x. */
bool pfl_text_number(const char *text, uint64_t *number);

/* How many letters must be added, dropped, changed or swapped; letter case is free. */
size_t pfl_text_distance(const char *a, const char *b);

bool pfl_text_starts_with(const char *text, const char *prefix);

/* What follows the last slash. */
const char *pfl_text_base_name(const char *path);

#endif
