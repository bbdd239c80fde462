/* Finds the piece of a runtime's code that has an address. New code replaces all that it overlaps.
 */
#ifndef PFL_LANGUAGE_CODE_INDEX_H
#define PFL_LANGUAGE_CODE_INDEX_H

#include "base/vector.h"

struct pfl_indexed_code {
    uint64_t start, size;
    void *code;
};

/* It is sorted. */
typedef PFL_VECTOR(struct pfl_indexed_code) pfl_code_index;

/* Without memory, nothing is added. */
void pfl_code_index_add(pfl_code_index *index, uint64_t start, uint64_t size, void *code);

/* The last piece that starts at or before the address, or NULL. */
static inline const struct pfl_indexed_code *pfl_code_index_nearest(const pfl_code_index *index,
                                                                    uint64_t address)
{
    size_t count = pfl_vector_count_up_to(index, address);
    return count ? &index->items[count - 1] : NULL;
}

/* NULL if there is none. */
static inline void *pfl_code_index_find(const pfl_code_index *index, uint64_t address)
{
    const struct pfl_indexed_code *piece = pfl_code_index_nearest(index, address);
    return piece && address - piece->start < piece->size ? piece->code : NULL;
}

#endif
