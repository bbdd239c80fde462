#include "language/code_index.h"

void pfl_code_index_add(pfl_code_index *index, uint64_t start, uint64_t size, void *code)
{
    if (!size || !pfl_vector_reserve(index, index->count + 1))
        return;
    struct pfl_indexed_code *items = index->items;
    size_t end = pfl_vector_count_up_to(index, start + size - 1);
    size_t first = end;
    while (first && items[first - 1].start + items[first - 1].size > start)
        first--;
    memmove(items + first + 1, items + end, (index->count - end) * sizeof *items);
    items[first] = (struct pfl_indexed_code){start, size, code};
    index->count += first + 1 - end;
}
