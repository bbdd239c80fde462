#ifndef PFL_BASE_CLOCK_H
#define PFL_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define PFL_MILLISECOND UINT64_C(1000000)
#define PFL_SECOND UINT64_C(1000000000)

/* CLOCK_MONOTONIC, in nanoseconds. */
static inline uint64_t pfl_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * PFL_SECOND + (uint64_t)now.tv_nsec;
}

/* The time since 1970, in nanoseconds. */
static inline uint64_t pfl_wall_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * PFL_SECOND + (uint64_t)now.tv_nsec;
}

#endif
