/* Interns byte strings: equal ones get one copy and one number. All zeros is an empty pool. */
#ifndef PFL_BASE_POOL_H
#define PFL_BASE_POOL_H

#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"

struct pfl_pool_entry {
    void *bytes; /* aligned to 8, followed by a zero byte, and never moved */
    size_t size;
};

struct pfl_pool {
    PFL_VECTOR(struct pfl_pool_entry) entries; /* by number, in order of arrival */
    struct pfl_map by_hash;
    struct pfl_arena arena;
};

/* The number of the bytes, or -ENOMEM. A new one equals the count before the call. */
int pfl_pool_add(struct pfl_pool *pool, const void *bytes, size_t size);

/* The number of the bytes, or -ENOENT. */
int pfl_pool_find(const struct pfl_pool *pool, const void *bytes, size_t size);

/* The pool's copy of a string, or NULL when memory runs out. */
const char *pfl_pool_string(struct pfl_pool *pool, const char *text);

void pfl_pool_free(struct pfl_pool *pool);

#endif
