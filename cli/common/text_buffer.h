/* Text that is put together in memory, for output of many lines. All zeros is empty. */
#ifndef CLI_COMMON_TEXT_BUFFER_H
#define CLI_COMMON_TEXT_BUFFER_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct text_buffer {
    char *text; /* without a terminator */
    size_t length, capacity;
};

void buffer_grow(struct text_buffer *buffer, size_t more);

static inline void buffer_put(struct text_buffer *buffer, const char *text, size_t length)
{
    if (buffer->capacity - buffer->length <= length)
        buffer_grow(buffer, length);
    memcpy(buffer->text + buffer->length, text, length);
    buffer->length += length;
}

static inline void buffer_text(struct text_buffer *buffer, const char *text)
{
    buffer_put(buffer, text, strlen(text));
}

/* Widths are as in printf: the least number of bytes, with the filling before the value. */

/* With \xNN for each byte that is not plain text. */
void buffer_name(struct text_buffer *buffer, const char *name, size_t width);
void buffer_decimal(struct text_buffer *buffer, uint64_t value, size_t width, char filling);
void buffer_signed(struct text_buffer *buffer, int64_t value, size_t width);
void buffer_hex(struct text_buffer *buffer, uint64_t value, size_t width);

void buffer_format(struct text_buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Adds spaces until what follows `start` has this width. */
void buffer_pad(struct text_buffer *buffer, size_t start, size_t width);

#endif
