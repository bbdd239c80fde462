#include "base/text.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Controls, line separators, and the marks that reorder the text around them. */
static bool is_control(uint32_t point)
{
    return point < 0x20 || (point >= 0x7f && point < 0xa0) ||
           (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

/* The length of the printable character at `bytes`, or 0. */
static size_t character_length(const unsigned char *bytes)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};

    if (bytes[0] < 0x80)
        return is_control(bytes[0]) ? 0 : 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t point = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    if (point < smallest[length] || point > 0x10ffff || surrogate || is_control(point))
        return 0;
    return length;
}

size_t pfl_text_plain_length(const char *text)
{
    size_t plain = 0;
    for (size_t step; (step = character_length((const unsigned char *)text + plain));)
        plain += step;
    return plain;
}

void pfl_text_format(char *line, size_t capacity, const char *format, va_list arguments)
{
    unsigned char raw[1024] = "";
    vsnprintf((char *)raw, sizeof raw, format, arguments);

    size_t used = 0;
    for (const unsigned char *at = raw; *at && used + 5 <= capacity;) {
        size_t length = character_length(at);
        if (length) {
            memcpy(line + used, at, length);
            used += length;
            at += length;
        } else {
            used += (size_t)snprintf(line + used, 5, "\\x%02x", *at++);
        }
    }
    line[used] = '\0';
}

char *pfl_text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

bool pfl_text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *pfl_text_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
