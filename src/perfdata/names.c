#include "perfdata/names.h"

#include <errno.h>

struct pfl_names *pfl_name_set_get(struct pfl_name_set *set, struct pfl_binary *binary)
{
    while (set->by_binary.count <= binary->index)
        if (!pfl_vector_push(&set->by_binary, NULL))
            return NULL;
    struct pfl_names **names = &set->by_binary.items[binary->index];
    if (!*names && (*names = calloc(1, sizeof **names)))
        (*names)->binary = binary;
    return *names;
}

void pfl_name_set_free(struct pfl_name_set *set)
{
    pfl_vector_each (names, &set->by_binary) {
        if (!*names)
            continue;
        pfl_pool_free(&(*names)->strings);
        pfl_map_free(&(*names)->by_offset);
        pfl_arena_free(&(*names)->frames);
        free(*names);
    }
    pfl_vector_free(&set->by_binary);
}

int pfl_names_add(struct pfl_names *names, uint64_t offset, const struct perflet_frame *frames,
                  size_t count)
{
    struct perflet_frame *kept = pfl_arena_allocate(&names->frames, count * sizeof *kept);
    if (!kept)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        kept[i] = frames[i];
        kept[i].binary = names->binary->path;
        kept[i].offset = offset;
        kept[i].function_offset = frames[count - 1].function_offset;
        kept[i].flags |= names->binary->kind == PFL_BINARY_KERNEL ? PERFLET_FRAME_KERNEL : 0;
        kept[i].inlined_into = i + 1 < count ? &kept[i + 1] : NULL;
    }
    return pfl_map_set_pointer(&names->by_offset, offset, kept) ? 0 : -ENOMEM;
}
