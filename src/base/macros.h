#ifndef PFL_BASE_MACROS_H
#define PFL_BASE_MACROS_H

#include <stddef.h>
#include <stdint.h>

#define PFL_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PFL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PFL_MAX(a, b) ((a) > (b) ? (a) : (b))
#define PFL_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PFL_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PFL_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Makes a system call again for as long as signals interrupt it. */
#define PFL_RETRY(call)                          \
    ({                                           \
        long result_;                            \
        do                                       \
            result_ = (call);                    \
        while (result_ == -1 && errno == EINTR); \
        result_;                                 \
    })

/* `alignment` is a power of two. */
static inline uint64_t pfl_align(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}

static inline void pfl_reverse_bytes(void *bytes, size_t size)
{
    for (uint8_t *low = bytes, *high = low + size; low + 1 < high; low++) {
        uint8_t byte = *--high;
        *high = *low;
        *low = byte;
    }
}

#endif
