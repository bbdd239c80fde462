#include "process/space.h"

#include <errno.h>

static bool copy_mappings(pfl_mappings *copy, const pfl_mappings *original)
{
    if (!pfl_vector_reserve(copy, original->count))
        return false;
    if (original->count)
        memcpy(copy->items, original->items, original->count * sizeof *copy->items);
    copy->count = original->count;
    return true;
}

struct pfl_space *pfl_space_create(const struct pfl_space *original)
{
    struct pfl_space *space = calloc(1, sizeof *space);
    if (!space)
        return NULL;
    space->users = 1;
    if (!original || (copy_mappings(&space->mappings, &original->mappings) &&
                      copy_mappings(&space->reused, &original->reused)))
        return space;
    pfl_space_release(space);
    return NULL;
}

void pfl_space_release(struct pfl_space *space)
{
    if (space && --space->users == 0) {
        pfl_vector_free(&space->mappings);
        pfl_vector_free(&space->reused);
        free(space);
    }
}

static int insert(pfl_mappings *mappings, struct pfl_mapping added)
{
    if (added.end <= added.start)
        return 0;
    if (!pfl_vector_reserve(mappings, mappings->count + 2))
        return -ENOMEM;

    /* The mappings from `first` up to `last` overlap the new one; only their ends survive. */
    struct pfl_mapping *items = mappings->items;
    size_t last = pfl_vector_count_up_to(mappings, added.end - 1);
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

    memmove(items + first + count, items + last, (mappings->count - last) * sizeof *items);
    memcpy(items + first, pieces, count * sizeof *items);
    mappings->count = mappings->count - (last - first) + count;
    return 0;
}

int pfl_space_map(struct pfl_space *space, const struct perflet_mmap *mapping,
                  struct pfl_binary *binary)
{
    uint64_t bias = binary->kind == PFL_BINARY_MEMORY ? 0 : mapping->addr - mapping->pgoff;
    return insert(&space->mappings,
                  (struct pfl_mapping){mapping->addr, mapping->addr + mapping->len, bias, binary});
}

int pfl_space_advance(struct pfl_space *space, uint64_t time)
{
    struct pfl_jit *jit = space->jit ? space->jit->jit : NULL;
    if (!jit)
        return 0;
    for (struct pfl_jit *each = jit; each && !each->is_loaded; each = each->parent)
        if (pfl_jit_load(each, space->jit->paths->root) < 0)
            return -ENOMEM;

    int count = 0;
    for (; space->reuses_applied < jit->reuses.count; space->reuses_applied++, count++) {
        struct pfl_jit_reuse reuse = jit->reuses.items[space->reuses_applied];
        struct pfl_mapping function = {reuse.start, reuse.start + reuse.size,
                                       reuse.start - reuse.offset, space->jit};
        if (reuse.time > time)
            break;
        if (insert(&space->reused, function) < 0)
            return -ENOMEM;
    }
    return count;
}
