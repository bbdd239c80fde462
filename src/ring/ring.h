/* One data ring that the kernel writes and we read. */
#ifndef PFL_RING_RING_H
#define PFL_RING_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pfl_ring {
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    uint64_t size; /* of the data: a power of two */
    uint64_t head; /* as last loaded */
    uint64_t tail; /* the next record; the kernel learns of it on release */
    void *spare;   /* where a record that wraps is put together */
};

/* Returns 0 or a negative errno; -EPERM means too little locked memory. */
int pfl_ring_map(struct pfl_ring *ring, int fd, uint64_t size);
void pfl_ring_unmap(struct pfl_ring *ring);

/* Pairs with the kernel's store after it writes a record: all bytes below the head are whole. */
static inline void pfl_ring_load_head(struct pfl_ring *ring)
{
    ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* Our reads of the bytes below the tail finish before the kernel may overwrite them. */
static inline void pfl_ring_release(struct pfl_ring *ring)
{
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

/* The record at the tail, in one piece, or NULL if its size is impossible. There must be one. */
const struct perf_event_header *pfl_ring_peek(struct pfl_ring *ring);

#endif
