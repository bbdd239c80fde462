#include "process/space.h"

#include <errno.h>

struct pfl_space *pfl_space_create(const struct pfl_space *original)
{
    size_t count = original ? original->mappings.count : 0;
    struct pfl_space *space = calloc(1, sizeof *space);
    if (!space || !pfl_vector_reserve(&space->mappings, count)) {
        free(space);
        return NULL;
    }
    if (count)
        memcpy(space->mappings.items, original->mappings.items, count * sizeof(struct pfl_mapping));
    space->mappings.count = count;
    space->users = 1;
    return space;
}

void pfl_space_release(struct pfl_space *space)
{
    if (space && --space->users == 0) {
        pfl_vector_free(&space->mappings);
        free(space);
    }
}

int pfl_space_map(struct pfl_space *space, const struct perflet_mmap *mapping,
                  struct pfl_binary *binary)
{
    struct pfl_mapping added = {
        .start = mapping->addr,
        .end = mapping->addr + mapping->len,
        .bias = binary->kind == PFL_BINARY_MEMORY ? 0 : mapping->addr - mapping->pgoff,
        .binary = binary,
    };
    if (added.end <= added.start)
        return 0;
    if (!pfl_vector_reserve(&space->mappings, space->mappings.count + 2))
        return -ENOMEM;

    /* The mappings from `first` up to `last` overlap the new one; only their ends survive. */
    struct pfl_mapping *items = space->mappings.items;
    size_t last = pfl_vector_count_up_to(&space->mappings, added.end - 1);
    size_t first = last;
    while (first && items[first - 1].end > added.start)
        first--;

    struct pfl_mapping pieces[3];
    size_t count = 0;
    if (first < last && items[first].start < added.start) {
        pieces[count] = items[first];
        pieces[count++].end = added.start;
    }
    pieces[count++] = added;
    if (first < last && items[last - 1].end > added.end) {
        pieces[count] = items[last - 1];
        pieces[count++].start = added.end;
    }

    memmove(items + first + count, items + last, (space->mappings.count - last) * sizeof *items);
    memcpy(items + first, pieces, count * sizeof *items);
    space->mappings.count = space->mappings.count - (last - first) + count;
    return 0;
}
