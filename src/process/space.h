/* An address space: where a process has code. */
#ifndef PFL_PROCESS_SPACE_H
#define PFL_PROCESS_SPACE_H

#include "binary/binary.h"

struct pfl_mapping {
    uint64_t start, end;
    uint64_t bias; /* an address less this is its offset in the binary */
    struct pfl_binary *binary;
};

struct pfl_space {
    PFL_VECTOR(struct pfl_mapping) mappings; /* sorted, and apart */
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

static inline const struct pfl_mapping *pfl_space_find(const struct pfl_space *space,
                                                       uint64_t address)
{
    size_t count = pfl_vector_count_up_to(&space->mappings, address);
    bool inside = count && address < space->mappings.items[count - 1].end;
    return inside ? &space->mappings.items[count - 1] : NULL;
}

#endif
