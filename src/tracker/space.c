#include "tracker/space.h"

#include "tracker/command_lines.h"

#include <errno.h>

enum {
    LARGEST_BLOCK = 64,
};

struct pfl_space *pfl_space_create(const struct pfl_space *original)
{
    struct pfl_space *space = calloc(1, sizeof *space);
    if (!space || (original && !pfl_vector_reserve(&space->blocks, original->blocks.count))) {
        free(space);
        return NULL;
    }
    space->users = 1;
    for (size_t i = 0; original && i < original->blocks.count; i++) {
        original->blocks.items[i].block->users++;
        space->blocks.items[space->blocks.count++] = original->blocks.items[i];
    }
    return space;
}

static void release_block(struct pfl_mapping_block *block)
{
    if (!block || --block->users)
        return;
    for (size_t i = 0; i < block->count; i++)
        pfl_binary_release(block->items[i].binary);
    free(block);
}

void pfl_space_release(struct pfl_space *space)
{
    while (space && --space->users == 0) {
        struct pfl_space *earlier = space->before_exec;
        pfl_vector_each (entry, &space->blocks)
            release_block(entry->block);
        pfl_vector_free(&space->blocks);
        pfl_binary_release(space->generated);
        pfl_command_line_release(space->command_line);
        free(space);
        space = earlier;
    }
}

/* Its block is NULL without memory. */
static struct pfl_block_entry create_block(const struct pfl_mapping *items, size_t count)
{
    struct pfl_mapping_block *block = malloc(sizeof *block + count * sizeof *items);
    if (block)
        *block = (struct pfl_mapping_block){.users = 1, .count = count};
    for (size_t i = 0; block && i < count; i++) {
        block->items[i] = items[i];
        pfl_binary_hold(items[i].binary);
    }
    return (struct pfl_block_entry){items[0].start, block};
}

/* Puts `count` mappings, in as few blocks as hold them, in the place of some blocks. */
static int replace_blocks(struct pfl_space *space, size_t first, size_t end,
                          const struct pfl_mapping *items, size_t count)
{
    struct pfl_block_entry made[3] = {0};
    size_t wanted = (count + LARGEST_BLOCK - 1) / LARGEST_BLOCK;
    bool fits = pfl_vector_reserve(&space->blocks, space->blocks.count + wanted);
    for (size_t i = 0; fits && i < wanted; i++) {
        made[i] =
            create_block(items + count * i / wanted, count * (i + 1) / wanted - count * i / wanted);
        fits = made[i].block;
    }
    if (!fits) {
        for (size_t i = 0; i < wanted; i++)
            release_block(made[i].block);
        return -ENOMEM;
    }

    struct pfl_block_entry *entries = space->blocks.items;
    for (size_t i = first; i < end; i++)
        release_block(entries[i].block);
    memmove(entries + first + wanted, entries + end, (space->blocks.count - end) * sizeof *entries);
    memcpy(entries + first, made, wanted * sizeof *entries);
    space->blocks.count += wanted - (end - first);
    return 0;
}

static int insert(struct pfl_space *space, struct pfl_mapping added)
{
    /* Of the blocks that it touches, only the start of the first and the end of the last survive.
     */
    size_t first = pfl_vector_count_up_to(&space->blocks, added.start);
    size_t end = pfl_vector_count_up_to(&space->blocks, added.end - 1);
    first -= first > 0;
    end += !end && space->blocks.count;

    struct pfl_mapping items[2 * LARGEST_BLOCK + 1];
    size_t count = 0;
    const struct pfl_mapping_block *block = end ? space->blocks.items[first].block : NULL;
    for (size_t i = 0; block && i < block->count && block->items[i].start < added.start; i++) {
        items[count] = block->items[i];
        items[count++].end = PFL_MIN(block->items[i].end, added.start);
    }
    if (added.binary)
        items[count++] = added;
    block = end ? space->blocks.items[end - 1].block : NULL;
    for (size_t i = 0; block && i < block->count; i++) {
        if (block->items[i].end > added.end) {
            items[count] = block->items[i];
            items[count++].start = PFL_MAX(block->items[i].start, added.end);
        }
    }
    return !end && !count ? 0 : replace_blocks(space, first, end, items, count);
}

int pfl_space_map(struct pfl_space *space, const struct perflet_mmap *mapping,
                  struct pfl_binary *binary)
{
    uint64_t bias =
        !binary || binary->kind == PFL_BINARY_MEMORY ? 0 : mapping->addr - mapping->pgoff;
    struct pfl_mapping added = {mapping->addr, mapping->addr + mapping->len, bias, binary};
    return added.end > added.start ? insert(space, added) : 0;
}

void pfl_space_replace(struct pfl_space *space, struct pfl_binary *old, struct pfl_binary *new)
{
    pfl_vector_each (entry, &space->blocks) {
        for (size_t i = 0; i < entry->block->count; i++) {
            if (entry->block->items[i].binary == old) {
                entry->block->items[i].binary = pfl_binary_hold(new);
                pfl_binary_release(old);
            }
        }
    }
}

bool pfl_space_has_vdso(const struct pfl_space *space)
{
    for (const struct pfl_mapping *each = NULL; (each = pfl_space_previous(space, each));)
        if (each->binary->kind == PFL_BINARY_VDSO)
            return true;
    return false;
}
