/* Text that is put together in memory, for output of many lines. All zeros is empty. */
#ifndef CLI_COMMON_TEXT_BUFFER_H
#define CLI_COMMON_TEXT_BUFFER_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct line {
    char *text; /* without a terminator */
    size_t length, capacity;
};

void line_grow(struct line *line, size_t more);

static inline void line_put(struct line *line, const char *text, size_t length)
{
    if (line->capacity - line->length <= length)
        line_grow(line, length);
    memcpy(line->text + line->length, text, length);
    line->length += length;
}

static inline void line_text(struct line *line, const char *text)
{
    line_put(line, text, strlen(text));
}

/* Widths are as in printf: the least number of bytes, with the filling before the value. */

/* With \xNN for each byte that is not plain text. */
void line_name(struct line *line, const char *name, size_t width);
void line_decimal(struct line *line, uint64_t value, size_t width, char filling);
void line_signed(struct line *line, int64_t value, size_t width);
void line_hex(struct line *line, uint64_t value, size_t width);

/* Adds spaces until what follows `start` has this width. */
void line_pad(struct line *line, size_t start, size_t width);

#endif
