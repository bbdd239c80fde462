#include "base/pool.h"

#include <errno.h>
#include <limits.h>

/* Unequal strings with one hash take the keys that follow it. `key` ends at a match or a gap. */
static int look_up(const struct pfl_pool *pool, const void *bytes, size_t size, uint64_t *key)
{
    *key = pfl_hash_bytes(bytes, size);
    for (uint64_t found; (found = pfl_map_get(&pool->by_hash, *key)); ++*key) {
        const struct pfl_pool_entry *entry = &pool->entries.items[found - 1];
        if (entry->size == size && memcmp(entry->bytes, bytes, size) == 0)
            return (int)(found - 1);
    }
    return -ENOENT;
}

int pfl_pool_find(const struct pfl_pool *pool, const void *bytes, size_t size)
{
    uint64_t key;
    return look_up(pool, bytes, size, &key);
}

int pfl_pool_add(struct pfl_pool *pool, const void *bytes, size_t size)
{
    uint64_t key;
    int known = look_up(pool, bytes, size, &key);
    if (known >= 0)
        return known;

    size_t number = pool->entries.count;
    void *copy = pfl_arena_copy(&pool->arena, bytes, size);
    if (!copy || number == INT_MAX || !pfl_vector_reserve(&pool->entries, number + 1) ||
        !pfl_map_set(&pool->by_hash, key, number + 1))
        return -ENOMEM;
    pool->entries.items[pool->entries.count++] = (struct pfl_pool_entry){copy, size};
    return (int)number;
}

const char *pfl_pool_string(struct pfl_pool *pool, const char *text)
{
    int number = pfl_pool_add(pool, text, strlen(text));
    return number < 0 ? NULL : pool->entries.items[number].bytes;
}

void pfl_pool_free(struct pfl_pool *pool)
{
    pfl_vector_free(&pool->entries);
    pfl_map_free(&pool->by_hash);
    pfl_arena_free(&pool->arena);
}
