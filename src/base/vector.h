/* A growable array. All zeros is an empty one. Growing may move the items. */
#ifndef PFL_BASE_VECTOR_H
#define PFL_BASE_VECTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define PFL_VECTOR(type)        \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* Returns the moved items, or `items` with `*capacity` unchanged when memory runs out. */
void *pfl_vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Makes room for `wanted` items in all. False when memory runs out. */
#define pfl_vector_reserve(vector, wanted)                                            \
    ((wanted) <= (vector)->capacity ||                                                \
     ((vector)->items = pfl_vector_grow((vector)->items, &(vector)->capacity, wanted, \
                                        sizeof(__typeof__((vector)->items[0]))),      \
      (wanted) <= (vector)->capacity))

/* Appends an item. False when memory runs out. */
#define pfl_vector_push(vector, ...)                    \
    (pfl_vector_reserve(vector, (vector)->count + 1) && \
     ((vector)->items[(vector)->count] = (__VA_ARGS__), ++(vector)->count))

#define pfl_vector_free(vector) (free((vector)->items), memset(vector, 0, sizeof *(vector)))

#define pfl_vector_sort(vector, compare)                                      \
    ((vector)->count ? qsort((vector)->items, (vector)->count,                \
                             sizeof(__typeof__((vector)->items[0])), compare) \
                     : (void)0)

/* Declares `item` as a pointer to each item in turn. */
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator
#define pfl_vector_each(item, vector)                            \
    for (__typeof__((vector)->items[0]) *item = (vector)->items; \
         item && item < (vector)->items + (vector)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)

/*
 * For items that begin with a uint64_t and are sorted by it: how many have a key of at most `key`.
 * The last of those is the only range that can hold the address.
 */
static inline size_t pfl_count_up_to(const void *items, size_t count, size_t item_size,
                                     uint64_t key)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * item_size) <= key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

#define pfl_vector_count_up_to(vector, key) \
    pfl_count_up_to((vector)->items, (vector)->count, sizeof *(vector)->items, key)

/* Sorts such items. Equal ones keep their order, unless memory runs out. */
void pfl_sort_by_key(void *items, size_t count, size_t item_size);
#define pfl_vector_sort_by_key(vector) \
    pfl_sort_by_key((vector)->items, (vector)->count, sizeof *(vector)->items)

#endif
