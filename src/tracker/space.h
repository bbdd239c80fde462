/*
 * An address space: where a process has code.
 *
 * Its mappings are sorted, do not overlap, and are kept in blocks. A fork shares its parent's
 * blocks, and a change replaces only those that it touches.
 */
#ifndef PFL_TRACKER_SPACE_H
#define PFL_TRACKER_SPACE_H

#include "binary/binary.h"

struct pfl_mapping {
    uint64_t start, end;
    uint64_t bias;             /* an address less this is its offset in the binary */
    struct pfl_binary *binary; /* held */
};

struct pfl_mapping_block {
    size_t users;
    size_t count; /* never 0 */
    struct pfl_mapping items[];
};

struct pfl_block_entry {
    uint64_t start; /* of its first mapping */
    struct pfl_mapping_block *block;
};

struct pfl_space {
    PFL_VECTOR(struct pfl_block_entry) blocks;
    size_t users;
    uint64_t version;        /* changes with the mappings; no two spaces share one */
    struct pfl_guide *guide; /* for the unwinder, if it has a language's runtime; or NULL */
    bool in_exec;            /* the kernel is still loading the program, which has no stack yet */

    /* The rest is the tracker's, about the process. */
    struct pfl_space *before_exec; /* while `in_exec`: the old program's, or NULL */
    struct pfl_binary *generated;  /* held; stands for all its anonymous code, if it has any */
    uint64_t born;                 /* the time of the fork or exec that began it, or 0 */
    uint64_t program;              /* the number of the first file that it mapped */
    size_t living_threads;
    const char *command_line;  /* held; or NULL */
    bool has_own_command_line; /* it was looked up, and is not just the parent's */

    /* And this is the recheck's. Times are those of samples, or of the clock that they use. */
    uint64_t confirmed_gaps;   /* the tracker's `gaps` when it last agreed with /proc */
    uint64_t all_confirmed_at; /* when that was, if threads outside the target may change it */
    uint64_t disputed_until;   /* earlier samples must not get what /proc showed then */
    uint64_t next_reading, next_search, search_pause;
    unsigned moved_code_searches; /* that are still worth making */
    bool may_have_exec;           /* /proc showed another program at the last reading */
};

/* With the mappings of `original`, or none for NULL, and one user. NULL without memory. */
struct pfl_space *pfl_space_create(const struct pfl_space *original);
void pfl_space_release(struct pfl_space *space);

/* Adds a mapping, over whatever was there; or with NULL for the binary, a gap. Returns 0 or
 * -ENOMEM. */
int pfl_space_map(struct pfl_space *space, const struct perflet_mmap *mapping,
                  struct pfl_binary *binary);

/* Changes the binary of mappings, also for the spaces that share them. */
void pfl_space_replace(struct pfl_space *space, struct pfl_binary *old, struct pfl_binary *new);

/* The last mapping that starts at or below `address`, or NULL. */
static inline const struct pfl_mapping *pfl_space_below(const struct pfl_space *space,
                                                        uint64_t address)
{
    size_t blocks = pfl_vector_count_up_to(&space->blocks, address);
    const struct pfl_mapping_block *block = blocks ? space->blocks.items[blocks - 1].block : NULL;
    return block ? &block->items[pfl_vector_count_up_to(block, address) - 1] : NULL;
}

static inline const struct pfl_mapping *pfl_space_find(const struct pfl_space *space,
                                                       uint64_t address)
{
    const struct pfl_mapping *mapping = pfl_space_below(space, address);
    return mapping && address < mapping->end ? mapping : NULL;
}

/* The mapping below this one, or the highest for NULL; NULL after the lowest. */
static inline const struct pfl_mapping *pfl_space_previous(const struct pfl_space *space,
                                                           const struct pfl_mapping *mapping)
{
    if (mapping && !mapping->start)
        return NULL;
    return pfl_space_below(space, mapping ? mapping->start - 1 : UINT64_MAX);
}

bool pfl_space_has_vdso(const struct pfl_space *space);

#endif
