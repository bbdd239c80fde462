/* A list of samples, each a stack, a time and a period, packed as differences from the last. */
#ifndef PFL_PROFILE_MOMENTS_H
#define PFL_PROFILE_MOMENTS_H

#include "base/buffer.h"
#include "base/cursor.h"

struct pfl_moment {
    uint64_t time, period;
    uint32_t stack;
    uint32_t more_samples; /* than one, which are summed into the period */
};

/* Gives small differences of either sign a short code. */
static inline uint64_t pfl_zigzag(uint64_t difference)
{
    return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t pfl_unzigzag(uint64_t code)
{
    return code >> 1 ^ (0 - (code & 1));
}

/* `last` starts as all zeros, both for writing and for reading. */
static inline void pfl_moments_put(struct pfl_buffer *moments, struct pfl_moment *last,
                                   struct pfl_moment moment)
{
    pfl_buffer_uleb(moments, (uint64_t)moment.stack << 1 | !!moment.more_samples);
    if (moment.more_samples)
        pfl_buffer_uleb(moments, moment.more_samples);
    pfl_buffer_uleb(moments, pfl_zigzag(moment.time - last->time));
    pfl_buffer_uleb(moments, pfl_zigzag(moment.period - last->period));
    *last = moment;
}

/* Turns `last` into the next one. False at the end. */
static inline bool pfl_moments_next(struct pfl_cursor *moments, struct pfl_moment *last)
{
    if (!pfl_cursor_left(moments))
        return false;
    uint64_t stack = pfl_cursor_uleb(moments);
    last->stack = (uint32_t)(stack >> 1);
    last->more_samples = stack & 1 ? (uint32_t)pfl_cursor_uleb(moments) : 0;
    last->time += pfl_unzigzag(pfl_cursor_uleb(moments));
    last->period += pfl_unzigzag(pfl_cursor_uleb(moments));
    return true;
}

#endif
