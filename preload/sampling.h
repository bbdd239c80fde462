/*
 * Which blocks are sampled, and for how many bytes each stands.
 *
 * A block of at least the interval is always sampled, for its own size. The smaller ones of a
 * thread are laid end to end and cut into intervals, and one random byte of each interval is
 * chosen. So every byte has the same chance, whatever the program's rhythm, and a thread's total is
 * off by less than one interval.
 */
#ifndef PRELOAD_SAMPLING_H
#define PRELOAD_SAMPLING_H

#include "blocks.h"

#include <stddef.h>

#define EXPORTED __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))

/* Up to and with the chosen byte; 0 until the thread has sampled. */
extern HIDDEN __thread size_t sampling_distance;
extern HIDDEN size_t sampling_interval;

/* True for most blocks, which then need nothing more. */
static inline bool sampling_passes(size_t size)
{
    if (__builtin_expect(size >= sampling_distance || size >= sampling_interval, 0))
        return false;
    sampling_distance -= size;
    return true;
}

/* For any other block, which may be NULL, and is returned. */
void *sampling_take(void *block, size_t size);

/* For a block that is about to be freed. */
void sampling_forget(const void *block);

#endif
