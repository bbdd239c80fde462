#include "base/vector.h"

#include "base/macros.h"

void *pfl_vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = PFL_MAX(wanted, PFL_MAX(*capacity * 2, 8));
    void *moved = reallocarray(items, grown, item_size);
    if (!moved)
        return items;
    *capacity = grown;
    return moved;
}
