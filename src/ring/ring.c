#include "ring/ring.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int pfl_ring_map(struct pfl_ring *ring, int fd, uint64_t size)
{
    size_t page = (size_t)getpagesize();
    void *spare = malloc((size_t)PFL_MIN(size, UINT16_MAX));
    if (!spare)
        return -ENOMEM;
    uint8_t *pages = mmap(NULL, page + (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (pages == MAP_FAILED) {
        int code = pfl_errno();
        free(spare);
        return -code;
    }
    *ring = (struct pfl_ring){
        .control = (void *)pages, .data = pages + page, .size = size, .spare = spare};
    return 0;
}

void pfl_ring_unmap(struct pfl_ring *ring)
{
    if (ring->control)
        munmap(ring->control, (size_t)getpagesize() + (size_t)ring->size);
    free(ring->spare);
    *ring = (struct pfl_ring){0};
}

const struct perf_event_header *pfl_ring_peek(struct pfl_ring *ring)
{
    /* Sizes are multiples of 8, so the header itself never wraps. */
    size_t offset = (size_t)(ring->tail & (ring->size - 1));
    const struct perf_event_header *header = (const void *)(ring->data + offset);
    size_t size = header->size;
    if (!size || size % 8 || size > ring->head - ring->tail || size > ring->size)
        return NULL;

    size_t before_end = (size_t)ring->size - offset;
    if (size <= before_end)
        return header;
    memcpy(ring->spare, header, before_end);
    memcpy((uint8_t *)ring->spare + before_end, ring->data, size - before_end);
    return ring->spare;
}
