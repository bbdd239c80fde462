/* A hash map from integers to nonzero integers. All zeros is an empty one. */
#ifndef PFL_BASE_MAP_H
#define PFL_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pfl_map_slot {
    uint64_t key;
    uint64_t value; /* 0 in a free slot */
};

struct pfl_map {
    struct pfl_map_slot *slots;
    size_t count;
    size_t capacity; /* a power of two */
};

static inline uint64_t pfl_hash(uint64_t key)
{
    key *= 0x9e3779b97f4a7c15;
    return key ^ key >> 32;
}

uint64_t pfl_hash_bytes(const void *bytes, size_t size);

/* The slot that holds `key`, or the free one where it belongs. The map must have slots. */
static inline struct pfl_map_slot *pfl_map_probe(const struct pfl_map *map, uint64_t key)
{
    size_t mask = map->capacity - 1;
    size_t at = (size_t)pfl_hash(key) & mask;
    while (map->slots[at].key != key && map->slots[at].value)
        at = (at + 1) & mask;
    return &map->slots[at];
}

/* The value of `key`, or 0. */
static inline uint64_t pfl_map_get(const struct pfl_map *map, uint64_t key)
{
    return map->slots ? pfl_map_probe(map, key)->value : 0;
}

/* False when memory runs out. */
bool pfl_map_set(struct pfl_map *map, uint64_t key, uint64_t value);
void pfl_map_remove(struct pfl_map *map, uint64_t key);
void pfl_map_free(struct pfl_map *map);

static inline void *pfl_map_get_pointer(const struct pfl_map *map, uint64_t key)
{
    return (void *)(uintptr_t)pfl_map_get(map, key);
}

static inline bool pfl_map_set_pointer(struct pfl_map *map, uint64_t key, const void *value)
{
    return pfl_map_set(map, key, (uintptr_t)value);
}

/* Each value in turn, and then NULL. `*position` starts as 0. The map must not change meanwhile. */
static inline void *pfl_map_next_pointer(const struct pfl_map *map, size_t *position)
{
    while (*position < map->capacity)
        if (map->slots[(*position)++].value)
            return (void *)(uintptr_t)map->slots[*position - 1].value;
    return NULL;
}

#endif
