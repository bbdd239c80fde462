#include "profile/heap.h"

bool pfl_heap_trace(const struct pfl_heap *heap, uint64_t from, uint64_t until,
                    pfl_heap_sizes *sizes)
{
    if (!pfl_vector_reserve(sizes, 2 * heap->blocks.count + 1) || !sizes->items)
        return false;

    /* First the changes, which wrap around if they are negative. */
    struct pfl_heap_size *list = sizes->items;
    size_t count = 0;
    list[count++] = (struct pfl_heap_size){from, 0};
    pfl_vector_each (block, &heap->blocks) {
        if (block->born > until || block->ended <= from)
            continue;
        if (block->born <= from)
            list[0].bytes += block->bytes;
        else
            list[count++] = (struct pfl_heap_size){block->born, block->bytes};
        if (block->ended <= until && block->ended != UINT64_MAX)
            list[count++] = (struct pfl_heap_size){block->ended, 0 - block->bytes};
    }
    pfl_sort_by_key(list, count, sizeof *list);

    sizes->count = 1;
    for (size_t i = 1; i < count; i++) {
        struct pfl_heap_size last = list[sizes->count - 1];
        sizes->count += list[i].time != last.time;
        list[sizes->count - 1] = (struct pfl_heap_size){list[i].time, last.bytes + list[i].bytes};
    }
    return true;
}
