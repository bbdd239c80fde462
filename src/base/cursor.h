/*
 * The bounds-checked reader that every parser uses. A read past the end yields zero or NULL and
 * sets `failed` for good, leaving `at` where it happened, so a parser checks once, when it is done.
 */
#ifndef PFL_BASE_CURSOR_H
#define PFL_BASE_CURSOR_H

#include "base/macros.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct pfl_cursor {
    const uint8_t *at, *end;
    bool failed;
};

static inline struct pfl_cursor pfl_cursor_over(const void *bytes, size_t size)
{
    const uint8_t *at = bytes ? bytes : "";
    return (struct pfl_cursor){at, at + (bytes ? size : 0), false};
}

static inline size_t pfl_cursor_left(const struct pfl_cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void pfl_cursor_fail(struct pfl_cursor *cursor)
{
    cursor->failed = true;
    cursor->end = cursor->at;
}

static inline const void *pfl_cursor_take(struct pfl_cursor *cursor, uint64_t size)
{
    if (PFL_UNLIKELY(size > pfl_cursor_left(cursor))) {
        pfl_cursor_fail(cursor);
        return NULL;
    }
    cursor->at += size;
    return cursor->at - size;
}

static inline const void *pfl_cursor_array(struct pfl_cursor *cursor, uint64_t count,
                                           size_t item_size)
{
    uint64_t size;
    return pfl_cursor_take(cursor,
                           __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

/* Takes the next `size` bytes as a cursor of their own. */
static inline struct pfl_cursor pfl_cursor_split(struct pfl_cursor *cursor, uint64_t size)
{
    struct pfl_cursor part = pfl_cursor_over(pfl_cursor_take(cursor, size), (size_t)size);
    if (cursor->failed)
        pfl_cursor_fail(&part);
    return part;
}

/* A cursor over the bytes from `offset` on. */
static inline struct pfl_cursor pfl_cursor_from(struct pfl_cursor cursor, uint64_t offset)
{
    pfl_cursor_take(&cursor, offset);
    return cursor;
}

static inline void pfl_cursor_copy(struct pfl_cursor *cursor, void *value, size_t size)
{
    const void *bytes = pfl_cursor_take(cursor, size);
    if (bytes)
        memcpy(value, bytes, size);
    else
        memset(value, 0, size);
}

#define PFL_CURSOR_INTEGER(bits)                                               \
    static inline uint##bits##_t pfl_cursor_u##bits(struct pfl_cursor *cursor) \
    {                                                                          \
        uint##bits##_t value;                                                  \
        pfl_cursor_copy(cursor, &value, sizeof value);                         \
        return value;                                                          \
    }
PFL_CURSOR_INTEGER(8)
PFL_CURSOR_INTEGER(16)
PFL_CURSOR_INTEGER(32)
PFL_CURSOR_INTEGER(64)

/* These two are for numbers that may be in the other byte order. */
static inline uint32_t pfl_cursor_ordered_u32(struct pfl_cursor *cursor, bool is_swapped)
{
    uint32_t value = pfl_cursor_u32(cursor);
    return is_swapped ? __builtin_bswap32(value) : value;
}

static inline uint64_t pfl_cursor_ordered_u64(struct pfl_cursor *cursor, bool is_swapped)
{
    uint64_t value = pfl_cursor_u64(cursor);
    return is_swapped ? __builtin_bswap64(value) : value;
}

static inline uint64_t pfl_cursor_leb128(struct pfl_cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = pfl_cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return is_signed && (byte & 0x40) && shift < 57 ? value | ~0ULL << (shift + 7) : value;
    }
    pfl_cursor_fail(cursor);
    return 0;
}

static inline uint64_t pfl_cursor_uleb(struct pfl_cursor *cursor)
{
    return pfl_cursor_leb128(cursor, false);
}

static inline int64_t pfl_cursor_sleb(struct pfl_cursor *cursor)
{
    return (int64_t)pfl_cursor_leb128(cursor, true);
}

/* A string and its terminator; "" on failure. */
static inline const char *pfl_cursor_string(struct pfl_cursor *cursor)
{
    size_t length = strnlen((const char *)cursor->at, pfl_cursor_left(cursor));
    const char *text = pfl_cursor_take(cursor, (uint64_t)length + 1);
    return text ? text : "";
}

#endif
