#include "ring/ring.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A mapping that cannot be written is what makes the kernel overwrite. */
int pfl_ring_map(struct pfl_ring *ring, int fd, uint64_t size, bool overwrite)
{
    size_t page = (size_t)getpagesize();
    size_t length = page + (size_t)size;
    void *pages = mmap(NULL, length, PROT_READ | (overwrite ? 0 : PROT_WRITE), MAP_SHARED, fd, 0);
    if (pages == MAP_FAILED)
        return -pfl_errno();
    *ring = (struct pfl_ring){.size = size};
    ring->overwritten = overwrite ? pages : NULL;
    ring->control = overwrite ? calloc(1, length) : pages;
    if (!ring->control)
        return -ENOMEM;
    ring->data = (uint8_t *)ring->control + page;
    return 0;
}

int pfl_ring_map_aux(struct pfl_ring *ring, int fd, uint64_t size)
{
    ring->control->aux_offset = (uint64_t)getpagesize() + ring->size;
    ring->control->aux_size = size;
    void *pages = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
                       (off_t)ring->control->aux_offset);
    if (pages == MAP_FAILED)
        return -pfl_errno();
    ring->aux = pages;
    ring->aux_size = size;
    return 0;
}

static void free_spares(struct pfl_spare *spare)
{
    while (spare) {
        struct pfl_spare *earlier = spare->earlier;
        free(spare);
        spare = earlier;
    }
}

void pfl_ring_unmap(struct pfl_ring *ring)
{
    void *pages = ring->overwritten ? ring->overwritten : ring->control;
    if (ring->aux)
        munmap((void *)ring->aux, (size_t)ring->aux_size);
    if (pages)
        munmap(pages, (size_t)getpagesize() + (size_t)ring->size);
    if (ring->overwritten)
        free(ring->control);
    free_spares(ring->spare);
    *ring = (struct pfl_ring){0};
}

/* Splits `count` bytes at a position in a ring into the parts before and after its end. */
static void split(const uint8_t *data, uint64_t size, uint64_t position, uint64_t count,
                  struct perflet_bytes parts[2])
{
    uint64_t offset = position & (size - 1);
    parts[0] = (struct perflet_bytes){data + offset, PFL_MIN(count, size - offset)};
    parts[1] = (struct perflet_bytes){data, count - parts[0].size};
}

static void *join(const uint8_t *data, uint64_t size, uint64_t position, uint64_t count,
                  uint8_t *to)
{
    struct perflet_bytes parts[2];
    split(data, size, position, count, parts);
    memcpy(to + parts[0].size, parts[1].data, (size_t)parts[1].size);
    return memcpy(to, parts[0].data, (size_t)parts[0].size);
}

/*
 * The kernel writes this ring backwards, so from its head on the records get older, up to one that
 * the newest has torn. Putting each before the last in the copy turns their order around.
 */
void pfl_ring_copy_overwritten(struct pfl_ring *ring)
{
    const uint8_t *data = (uint8_t *)ring->overwritten + getpagesize();
    uint64_t head = pfl_ring_read_head(ring->overwritten);
    uint64_t available = PFL_MIN((unsigned long)(ring->copied_head - head), ring->size);
    uint64_t used = 0;
    while (used < available) {
        const struct perf_event_header *header =
            (const void *)(data + ((head + used) & (ring->size - 1)));
        if (!header->size || header->size > available - used)
            break;
        join(data, ring->size, head + used, header->size,
             (uint8_t *)ring->data + ring->size - used - header->size);
        used += header->size;
    }
    ring->copied_head = head;
    ring->control->data_head = ring->size;
    ring->tail = ring->size - used;
}

void pfl_ring_take_aux(struct pfl_ring *ring, struct perflet_aux *aux)
{
    split(ring->aux, ring->aux_size, aux->aux_offset, PFL_MIN(aux->aux_size, ring->aux_size),
          aux->data);
    ring->aux_tail = aux->aux_offset + aux->aux_size;
}

/* Room for a record. The earlier ones keep theirs for as long as they are not released. */
static void *take_spare(struct pfl_ring *ring)
{
    if (ring->spare && ring->control->data_tail == ring->tail) {
        free_spares(ring->spare->earlier);
        ring->spare->earlier = NULL;
        return ring->spare->words;
    }
    struct pfl_spare *spare = malloc(sizeof *spare + (size_t)PFL_MIN(ring->size, UINT16_MAX));
    if (!spare)
        return NULL;
    spare->earlier = ring->spare;
    ring->spare = spare;
    return spare->words;
}

/* The fields of a header are read apart, since it can wrap between them. */
static size_t size_at(const struct pfl_ring *ring, uint64_t position)
{
    uint64_t offset = (position + offsetof(struct perf_event_header, size)) & (ring->size - 1);
    return *(const uint16_t *)(const void *)(ring->data + offset);
}

uint64_t pfl_ring_find(const struct pfl_ring *given, uint32_t type, uint64_t after)
{
    struct pfl_ring ring = *given;
    pfl_ring_load_head(&ring);
    while (ring.tail < ring.head) {
        size_t size = size_at(&ring, ring.tail);
        const void *header = ring.data + (ring.tail & (ring.size - 1));
        if (!size || size % 4 || (ring.tail > after && *(const uint32_t *)header == type))
            return ring.tail;
        ring.tail += size;
    }
    return ring.head;
}

/* A sample of a 32-bit program can have a size, and so leave a tail, that 8 does not divide. */
const struct perf_event_header *pfl_ring_peek(struct pfl_ring *ring)
{
    size_t offset = (size_t)(ring->tail & (ring->size - 1));
    size_t size = size_at(ring, ring->tail);
    if (size < sizeof(struct perf_event_header) || size % 4 || size > ring->head - ring->tail ||
        size > ring->size)
        return NULL;
    if (offset % 8 == 0 && size <= ring->size - offset)
        return (const void *)(ring->data + offset);
    void *spare = take_spare(ring);
    return spare ? join(ring->data, ring->size, offset, size, spare) : NULL;
}

const struct perf_event_header *pfl_ring_replace(struct pfl_ring *ring, const void *record,
                                                 size_t size)
{
    void *spare = take_spare(ring);
    return spare ? memcpy(spare, record, size) : NULL;
}
