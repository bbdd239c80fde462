/* One data ring that the kernel writes and we read. */
#ifndef PFL_RING_RING_H
#define PFL_RING_RING_H

#include "base/abi.h"

#include <perflet/record.h>

/* Where a record that wraps, or is not aligned, is put together. */
struct pfl_spare {
    struct pfl_spare *earlier;
    _Alignas(8) uint64_t words[];
};

struct pfl_ring {
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    uint64_t size; /* of the data: a power of two */
    uint64_t head; /* as last loaded */
    uint64_t tail; /* the next record; the kernel learns of it on release */
    struct pfl_spare *spare;

    /* For a flight recorder, the fields above describe a copy of this, the kernel's ring. */
    struct perf_event_mmap_page *overwritten;
    uint64_t copied_head; /* its head at the last copy */

    const uint8_t *aux;
    uint64_t aux_size;
    uint64_t aux_tail; /* like `tail` */
};

/* Returns 0 or a negative errno; -EPERM means too little locked memory. */
int pfl_ring_map(struct pfl_ring *ring, int fd, uint64_t size, bool overwrite);
int pfl_ring_map_aux(struct pfl_ring *ring, int fd, uint64_t size);
void pfl_ring_unmap(struct pfl_ring *ring);

/* Fills a flight recorder's copy with the records that are new. No writer may be at work. */
void pfl_ring_copy_overwritten(struct pfl_ring *ring);

/* Points an AUX record at its bytes, which the next release gives back. */
void pfl_ring_take_aux(struct pfl_ring *ring, struct perflet_aux *aux);

/*
 * Pairs with the kernel's store after it writes a record: all bytes below the head are whole. A
 * 32-bit kernel counts in 32 bits, and its processor may be unable to load more at once.
 */
static inline unsigned long pfl_ring_read_head(const struct perf_event_mmap_page *control)
{
    const volatile unsigned long *words = (const volatile void *)&control->data_head;
    return __atomic_load_n(words + (PFL_BIG_ENDIAN && sizeof *words == 4), __ATOMIC_ACQUIRE);
}

static inline void pfl_ring_load_head(struct pfl_ring *ring)
{
    ring->head = ring->tail + (pfl_ring_read_head(ring->control) - (unsigned long)ring->tail);
}

/* Our reads of the bytes below the tail finish before the kernel may overwrite them. */
static inline void pfl_ring_release(struct pfl_ring *ring)
{
    volatile struct perf_event_mmap_page *control = ring->control;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    control->data_tail = ring->tail;
    if (ring->aux)
        control->aux_tail = ring->aux_tail;
}

/* The record at the tail, in one piece, or NULL if its size is impossible. There must be one. */
const struct perf_event_header *pfl_ring_peek(struct pfl_ring *ring);

/* Where the first unread record of a type lies beyond `after`, or else the kernel's head. */
uint64_t pfl_ring_find(const struct pfl_ring *ring, uint32_t type, uint64_t after);

/* Keeps a copy of a record for as long as the one at the tail, which is no shorter. May be NULL.
 */
const struct perf_event_header *pfl_ring_replace(struct pfl_ring *ring, const void *record,
                                                 size_t size);

#endif
