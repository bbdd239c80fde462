/* Where processes have data, from the records of mappings that the tracker leaves aside. */
#ifndef PFL_TRACKER_DATA_SPACES_H
#define PFL_TRACKER_DATA_SPACES_H

#include "tracker/space.h"

/*
 * Starts as all zeros. A mapping's binary stands only for its name. That of a shared mapping has
 * an inode too, and is the same for all processes that share the memory.
 */
struct pfl_data_spaces {
    struct pfl_map by_pid;
    struct pfl_binaries binaries;
};

/* Follows any record. Returns 0 or -ENOMEM. */
int pfl_data_spaces_apply(struct pfl_data_spaces *spaces, const struct perflet_record *record);
void pfl_data_spaces_free(struct pfl_data_spaces *spaces);

/* The mapping at an address, or NULL. */
const struct pfl_mapping *pfl_data_spaces_find(const struct pfl_data_spaces *spaces, uint32_t pid,
                                               uint64_t address);

/* The two mappings of code, each perhaps NULL, whose binaries may have a variable at an address. */
void pfl_space_neighbours(const struct pfl_space *space, uint64_t address,
                          const struct pfl_mapping *neighbours[static 2]);

#endif
