#include "count/scale.h"

#include <stdbool.h>

uint64_t pfl_scale(uint64_t value, uint64_t enabled, uint64_t running)
{
    uint64_t low;
    if (!__builtin_mul_overflow(value, enabled, &low))
        return low / running;

    /* 32-bit targets have no 128-bit type, so take the product in halves and divide by hand. */
    uint64_t value_low = value & UINT32_MAX;
    uint64_t enabled_low = enabled & UINT32_MAX;
    uint64_t middle = (value >> 32) * enabled_low + (value_low * enabled_low >> 32);
    uint64_t other = value_low * (enabled >> 32) + (middle & UINT32_MAX);
    uint64_t high = (value >> 32) * (enabled >> 32) + (middle >> 32) + (other >> 32);
    if (high >= running)
        return UINT64_MAX;

    for (int bit = 0; bit < 64; bit++) {
        bool carry = high >> 63;
        high = high << 1 | low >> 63;
        low <<= 1;
        if (carry || high >= running) {
            high -= running;
            low |= 1;
        }
    }
    return low;
}
