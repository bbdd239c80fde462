#include "base/text.h"

#include "base/macros.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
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

size_t perflet_text_plain_length(const char *text)
{
    size_t plain = 0;
    while (text[plain] >= ' ' && text[plain] <= '~')
        plain++;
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

char *pfl_text_lower(char *text)
{
    for (char *at = text; *at; at++)
        if (*at >= 'A' && *at <= 'Z')
            *at += 'a' - 'A';
    return text;
}

char *pfl_text_drop_spaces(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++)
        if (!isspace((unsigned char)*from))
            *to++ = *from;
    *to = '\0';
    return text;
}

bool pfl_text_number(const char *text, uint64_t *number)
{
    char *end;
    bool is_hexadecimal = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
    errno = 0;
    *number = strtoull(text, &end, is_hexadecimal ? 16 : 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

size_t pfl_text_distance(const char *a, const char *b)
{
    enum {
        LONGEST = 96
    };
    size_t a_length = strlen(a);
    size_t b_length = strlen(b);
    if (a_length >= LONGEST || b_length >= LONGEST)
        return PFL_MAX(a_length, b_length);

    uint8_t cost[LONGEST][LONGEST]; /* between the first i letters of a and the first j of b */
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            int best = (int)(i + j);
            if (i && j) {
                best = PFL_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
                int changed = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
                best = PFL_MIN(best, cost[i - 1][j - 1] + changed);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = PFL_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a_length][b_length];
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
