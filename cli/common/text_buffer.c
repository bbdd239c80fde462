#include "common/text_buffer.h"

#include "common/cli.h"

#include <stdarg.h>
#include <stdlib.h>

void buffer_grow(struct text_buffer *buffer, size_t more)
{
    buffer->capacity = 2 * (buffer->length + more) + 1;
    buffer->text = cli_need(realloc(buffer->text, buffer->capacity));
}

void buffer_format(struct text_buffer *buffer, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    buffer_put(buffer, cli_need(length < 0 ? NULL : text), (size_t)length);
    free(text);
}

void buffer_pad(struct text_buffer *buffer, size_t start, size_t width)
{
    while (buffer->length - start < width)
        buffer_put(buffer, " ", 1);
}

void buffer_name(struct text_buffer *buffer, const char *name, size_t width)
{
    if (width)
        buffer_pad(buffer, buffer->length, width - strnlen(name, width));
    for (;;) {
        size_t plain = perflet_text_plain_length(name);
        buffer_put(buffer, name, plain);
        if (!name[plain])
            return;
        char escape[8];
        snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)name[plain]);
        buffer_text(buffer, escape);
        name += plain + 1;
    }
}

static inline void put_number(struct text_buffer *buffer, uint64_t value, unsigned base,
                              bool is_negative, size_t width, char filling)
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
    buffer_put(buffer, at, (size_t)(end - at));
}

void buffer_decimal(struct text_buffer *buffer, uint64_t value, size_t width, char filling)
{
    put_number(buffer, value, 10, false, width, filling);
}

void buffer_signed(struct text_buffer *buffer, int64_t value, size_t width)
{
    put_number(buffer, value < 0 ? -(uint64_t)value : (uint64_t)value, 10, value < 0, width, ' ');
}

void buffer_hex(struct text_buffer *buffer, uint64_t value, size_t width)
{
    put_number(buffer, value, 16, false, width, ' ');
}
