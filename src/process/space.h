/* An address space: where a process has code. */
#ifndef PFL_PROCESS_SPACE_H
#define PFL_PROCESS_SPACE_H

#include "binary/binary.h"

struct pfl_mapping {
    uint64_t start, end;
    uint64_t bias; /* an address less this is its offset in the binary */
    struct pfl_binary *binary;
};

typedef PFL_VECTOR(struct pfl_mapping) pfl_mappings; /* sorted, and apart */

struct pfl_space {
    pfl_mappings mappings;
    struct pfl_binary *jit; /* stands for all its anonymous code; NULL while it has none */
    pfl_mappings reused;    /* where that has held several functions: the present ones */
    size_t reuses_applied;
    uint64_t born;       /* the time of the fork or exec that began it, or 0 */
    uint64_t last_check; /* when a recorder last compared it with /proc */
    size_t users;
    uint64_t version; /* changes with the mappings; no two spaces share one */
    bool in_exec;     /* the kernel is still loading the program, which has no stack yet */
};

/* A copy of `original`, or an empty space for NULL, with one user. NULL without memory. */
struct pfl_space *pfl_space_create(const struct pfl_space *original);
void pfl_space_release(struct pfl_space *space);

/* Adds a mapping, over whatever was there. Returns 0 or -ENOMEM. */
int pfl_space_map(struct pfl_space *space, const struct perflet_mmap *mapping,
                  struct pfl_binary *binary);

/* Applies the changes of its JIT code up to `time`. Returns how many there were, or -ENOMEM. */
int pfl_space_advance(struct pfl_space *space, uint64_t time);

static inline const struct pfl_mapping *pfl_mappings_find(const pfl_mappings *mappings,
                                                          uint64_t address)
{
    size_t count = pfl_vector_count_up_to(mappings, address);
    return count && address < mappings->items[count - 1].end ? &mappings->items[count - 1] : NULL;
}

static inline const struct pfl_mapping *pfl_space_find(const struct pfl_space *space,
                                                       uint64_t address)
{
    const struct pfl_mapping *mapping = pfl_mappings_find(&space->mappings, address);
    if (PFL_UNLIKELY(space->reused.count && mapping && mapping->binary == space->jit))
        return pfl_mappings_find(&space->reused, address) ?: mapping;
    return mapping;
}

static inline bool pfl_space_has_vdso(const struct pfl_space *space)
{
    pfl_vector_each (mapping, &space->mappings)
        if (mapping->binary->kind == PFL_BINARY_VDSO)
            return true;
    return false;
}

#endif
