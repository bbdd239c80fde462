/* The sampled blocks that are live, by address. It takes no lock, so forks and signals are safe. */
#ifndef PRELOAD_BLOCKS_H
#define PRELOAD_BLOCKS_H

#include <stdbool.h>
#include <stdint.h>

enum {
    BLOCK_BUCKETS = 1 << 16,
};

/* How many blocks each bucket holds. Every free reads one, so they are small and lie together. */
extern uint8_t blocks_counts[BLOCK_BUCKETS] __attribute__((visibility("hidden")));

/* Neighbours share a cache line of counts, and blocks at the starts of pages still spread. */
static inline unsigned blocks_bucket(const void *address)
{
    return (unsigned)(((uintptr_t)address >> 4) + ((uintptr_t)address >> 20) * 67) % BLOCK_BUCKETS;
}

static inline bool blocks_may_have(const void *address)
{
    return __builtin_expect(
        __atomic_load_n(&blocks_counts[blocks_bucket(address)], __ATOMIC_RELAXED) != 0, 0);
}

/* False without memory. */
bool blocks_add(const void *address, uint32_t number);

/* Returns the block's number, or 0 if it was not sampled in this process. */
uint32_t blocks_remove(const void *address);

/* In the child of a fork: those so far stay the parent's. */
void blocks_disown(void);

#endif
