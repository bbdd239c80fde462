#include "names/table.h"

struct pfl_name_table *pfl_name_table_create(const char *path, uint32_t flags)
{
    size_t size = strlen(path) + 1;
    struct pfl_name_table *table = malloc(sizeof *table + size);
    if (table)
        *table = (struct pfl_name_table){
            .users = 1, .path = memcpy(table + 1, path, size), .flags = flags};
    return table;
}

struct pfl_name_table *pfl_name_table_hold(struct pfl_name_table *table)
{
    __atomic_add_fetch(&table->users, 1, __ATOMIC_RELAXED);
    return table;
}

void pfl_name_table_release(struct pfl_name_table *table)
{
    if (!table || __atomic_sub_fetch(&table->users, 1, __ATOMIC_ACQ_REL))
        return;
    pfl_pool_free(&table->strings);
    pfl_map_free(&table->by_offset);
    pfl_map_free(&table->chosen);
    pfl_arena_free(&table->frames);
    free(table);
}

const struct perflet_frame *pfl_name_table_add(struct pfl_name_table *table, uint64_t offset,
                                               const struct perflet_frame *frames, size_t count)
{
    struct perflet_frame *kept = pfl_arena_allocate(&table->frames, count * sizeof *kept);
    if (!kept)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        kept[i] = frames[i];
        kept[i].binary = table->path;
        kept[i].offset = offset;
        kept[i].function_offset = frames[count - 1].function_offset;
        kept[i].flags |= table->flags;
        kept[i].inlined_into = i + 1 < count ? &kept[i + 1] : NULL;
    }
    return pfl_map_set_pointer(&table->by_offset, offset, kept) ? kept : NULL;
}
