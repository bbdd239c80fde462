#include "tracker/data_spaces.h"

#include <errno.h>
#include <sys/mman.h>

/* Gives a process a copy of `original`, which may be NULL. NULL without memory. */
static struct pfl_space *renew(struct pfl_data_spaces *spaces, uint32_t pid,
                               const struct pfl_space *original)
{
    struct pfl_space *old = pfl_map_get_pointer(&spaces->by_pid, pid);
    struct pfl_space *space = pfl_space_create(original);
    bool is_set = space && pfl_map_set_pointer(&spaces->by_pid, pid, space);
    pfl_space_release(is_set ? old : space);
    return is_set ? space : NULL;
}

static int add_mapping(struct pfl_data_spaces *spaces, const struct perflet_mmap *mapping)
{
    struct pfl_identity shared = {.inode = mapping->ino,
                                  .generation = (uint64_t)mapping->maj << 32 | mapping->min};
    const char *name = strcmp(mapping->filename, "//anon") == 0                ? PFL_ANONYMOUS_PATH
                       : strcmp(mapping->filename, "/dev/zero (deleted)") == 0 ? "[shared anon]"
                                                                               : mapping->filename;
    struct pfl_binary *binary =
        pfl_binaries_get(&spaces->binaries, name, mapping->flags & MAP_SHARED ? &shared : NULL);
    struct pfl_space *space =
        pfl_map_get_pointer(&spaces->by_pid, mapping->pid) ?: renew(spaces, mapping->pid, NULL);
    return binary && space ? pfl_space_map(space, mapping, binary) : -ENOMEM;
}

int pfl_data_spaces_apply(struct pfl_data_spaces *spaces, const struct perflet_record *record)
{
    const struct perflet_task *task = &record->task;
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
        return add_mapping(spaces, &record->mmap);
    if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
        return renew(spaces, record->comm.pid, NULL) ? 0 : -ENOMEM;
    if (record->type == PERF_RECORD_FORK && task->pid != task->ppid &&
        !renew(spaces, task->pid, pfl_map_get_pointer(&spaces->by_pid, task->ppid)))
        return -ENOMEM;
    return 0;
}

void pfl_data_spaces_free(struct pfl_data_spaces *spaces)
{
    struct pfl_space *space;
    for (size_t at = 0; (space = pfl_map_next_pointer(&spaces->by_pid, &at));)
        pfl_space_release(space);
    pfl_map_free(&spaces->by_pid);
    pfl_binaries_free(&spaces->binaries);
}

const struct pfl_mapping *pfl_data_spaces_find(const struct pfl_data_spaces *spaces, uint32_t pid,
                                               uint64_t address)
{
    const struct pfl_space *space = pfl_map_get_pointer(&spaces->by_pid, pid);
    return space ? pfl_space_find(space, address) : NULL;
}

void pfl_space_neighbours(const struct pfl_space *space, uint64_t address,
                          const struct pfl_mapping *neighbours[static 2])
{
    size_t blocks = pfl_vector_count_up_to(&space->blocks, address);
    const struct pfl_mapping_block *block = blocks ? space->blocks.items[blocks - 1].block : NULL;
    size_t below = block ? pfl_vector_count_up_to(block, address) : 0;
    neighbours[0] = block ? &block->items[below - 1] : NULL;
    if (block && below < block->count)
        neighbours[1] = &block->items[below];
    else
        neighbours[1] =
            blocks < space->blocks.count ? space->blocks.items[blocks].block->items : NULL;
}
