/* What the readers of languages do with names. */
#ifndef PFL_LANGUAGE_TEXT_H
#define PFL_LANGUAGE_TEXT_H

#include "base/text.h"

/* Writes up to four bytes, and returns their end. */
static inline char *pfl_put_utf8(char *out, uint32_t point)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *out++ = (char)(leads[more] | point >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (point >> 6 * more & 0x3f));
    return out;
}

static inline bool pfl_starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (*text == *prefixes[i] && pfl_text_starts_with(text, prefixes[i]))
            return true;
    return false;
}

#endif
