#include "query/quote.h"

#include <perflet/base.h>

#include <string.h>

enum {
    ESCAPE_LENGTH = 4,
};

const char *pfl_quote_plain(struct pfl_arena *arena, const char *text)
{
    if (!text[perflet_text_plain_length(text)])
        return text;
    char *copy = pfl_arena_allocate(arena, strlen(text) * ESCAPE_LENGTH + 1);
    for (char *to = copy; to && *text;) {
        size_t plain = perflet_text_plain_length(text);
        to = mempcpy(to, text, plain);
        text += plain;
        if (*text)
            to += snprintf(to, ESCAPE_LENGTH + 1, "\\x%02x", (unsigned char)*text++);
    }
    return copy;
}

/* XML forbids U+FFFE and U+FFFF, even as references. */
static bool is_no_character(const char *text)
{
    return strncmp(text, "\xef\xbf\xbe", 3) == 0 || strncmp(text, "\xef\xbf\xbf", 3) == 0;
}

void pfl_quote_xml(FILE *stream, const char *text)
{
    while (*text) {
        const char *end = text + perflet_text_plain_length(text);
        for (; text < end && !is_no_character(text); text++) {
            if (strchr("<>&\"'", *text))
                fprintf(stream, "&#%d;", *text);
            else
                fputc_unlocked(*text, stream);
        }
        if (*text)
            fprintf(stream, "\\x%02x", (unsigned char)*text++);
    }
}

/*
 * The columns of the character that starts with a byte. The locale is the application's to set, so
 * this takes all from U+3000 on as wide: a row may come out short, but does not wrap.
 */
static size_t columns_of(unsigned char byte)
{
    return (byte & 0xc0) == 0x80 ? 0 : byte >= 0xe3 ? 2 : 1;
}

/* Writes, unless `stream` is NULL, what fits into `width` columns. Returns how many that takes. */
static size_t write_within(FILE *stream, const char *text, size_t width)
{
    size_t used = 0;
    for (const char *plain_end = text; *text; text++) {
        if (text >= plain_end)
            plain_end = text + perflet_text_plain_length(text);
        size_t columns = text < plain_end ? columns_of((unsigned char)*text) : ESCAPE_LENGTH;
        if (columns > width - used)
            break;
        used += columns;
        if (stream && text < plain_end)
            fputc_unlocked(*text, stream);
        else if (stream)
            fprintf(stream, "\\x%02x", (unsigned char)*text);
    }
    return used;
}

size_t pfl_quote_width(const char *text)
{
    return write_within(NULL, text, SIZE_MAX);
}

size_t pfl_quote_cut(FILE *stream, const char *text, size_t width)
{
    if (width < 4 || pfl_quote_width(text) <= width)
        return write_within(stream, text, width);
    size_t used = write_within(stream, text, width - 3);
    return used + fwrite("...", 1, 3, stream);
}
