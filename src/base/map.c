#include "base/map.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    CACHE_LINE = 64,
    HUGE_PAGE = 2 << 20,
};

uint64_t pfl_hash_bytes(const void *bytes, size_t size)
{
    const char *at = bytes;
    uint64_t hash = size;
    uint64_t word;

    /* Four chains of multiplications run side by side. */
    uint64_t lanes[4] = {1, 2, 3, 4};
    bool is_long = size >= 2 * sizeof lanes;
    for (; is_long && size >= sizeof lanes; size -= sizeof lanes) {
        for (size_t i = 0; i < 4; i++, at += 8) {
            memcpy(&word, at, 8);
            lanes[i] = pfl_hash(lanes[i] ^ word);
        }
    }
    for (size_t i = 0; is_long && i < 4; i++)
        hash = pfl_hash(hash ^ lanes[i]);

    for (; size >= 8; size -= 8, at += 8) {
        memcpy(&word, at, 8);
        hash = pfl_hash(hash ^ word);
    }
    word = 0;
    memcpy(&word, at, size);
    return pfl_hash(hash ^ word);
}

/* Fresh memory from calloc() would fault twice: at a probe, and again at the first write. */
static struct pfl_map_slot *allocate_slots(size_t count)
{
    size_t size = count * sizeof(struct pfl_map_slot);
    bool is_huge = size >= HUGE_PAGE;
    void *slots = size / sizeof(struct pfl_map_slot) != count
                      ? NULL
                      : aligned_alloc(is_huge ? HUGE_PAGE : CACHE_LINE, size);
    if (slots && is_huge)
        madvise(slots, size, MADV_HUGEPAGE);
    return slots ? memset(slots, 0, size) : NULL;
}

static bool grow(struct pfl_map *map)
{
    struct pfl_map grown = {.count = map->count, .capacity = map->slots ? map->capacity * 2 : 16};
    grown.slots = allocate_slots(grown.capacity);
    if (!grown.slots)
        return false;
    for (size_t i = 0; map->slots && i < map->capacity; i++)
        if (map->slots[i].value)
            *pfl_map_probe(&grown, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = grown;
    return true;
}

bool pfl_map_set(struct pfl_map *map, uint64_t key, uint64_t value)
{
    if (map->count >= map->capacity / 2 && !grow(map))
        return false;
    struct pfl_map_slot *slot = pfl_map_probe(map, key);
    map->count += !slot->value;
    *slot = (struct pfl_map_slot){key, value};
    return true;
}

void pfl_map_remove(struct pfl_map *map, uint64_t key)
{
    if (!pfl_map_get(map, key))
        return;
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(pfl_map_probe(map, key) - map->slots);

    /* Pull later entries of the run back, so that no probe stops early at the hole. */
    for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
        size_t home = (size_t)pfl_hash(map->slots[at].key) & mask;
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole] = (struct pfl_map_slot){0};
    map->count--;
}

void pfl_map_free(struct pfl_map *map)
{
    free(map->slots);
    *map = (struct pfl_map){0};
}
