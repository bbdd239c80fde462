#include "common/text_buffer.h"

#include "common/cli.h"

#include <stdlib.h>

void line_grow(struct line *line, size_t more)
{
    line->capacity = 2 * (line->length + more) + 1;
    line->text = cli_need(realloc(line->text, line->capacity));
}

void line_pad(struct line *line, size_t start, size_t width)
{
    while (line->length - start < width)
        line_put(line, " ", 1);
}

void line_name(struct line *line, const char *name, size_t width)
{
    if (width)
        line_pad(line, line->length, width - strnlen(name, width));
    for (;;) {
        size_t plain = perflet_text_plain_length(name);
        line_put(line, name, plain);
        if (!name[plain])
            return;
        char escape[8];
        snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)name[plain]);
        line_text(line, escape);
        name += plain + 1;
    }
}

static inline void put_number(struct line *line, uint64_t value, unsigned base, bool is_negative,
                              size_t width, char filling)
{
    char digits[32];
    char *end = digits + sizeof digits;
    char *at = end;
    memset(digits, filling, sizeof digits);
    do
        *--at = "0123456789abcdef"[value % base];
    while (value /= base);
    if (is_negative)
        *--at = '-';
    if ((size_t)(end - at) < width && width <= sizeof digits)
        at = end - width;
    line_put(line, at, (size_t)(end - at));
}

void line_decimal(struct line *line, uint64_t value, size_t width, char filling)
{
    put_number(line, value, 10, false, width, filling);
}

void line_signed(struct line *line, int64_t value, size_t width)
{
    put_number(line, value < 0 ? -(uint64_t)value : (uint64_t)value, 10, value < 0, width, ' ');
}

void line_hex(struct line *line, uint64_t value, size_t width)
{
    put_number(line, value, 16, false, width, ' ');
}
