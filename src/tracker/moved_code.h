/*
 * Some programs copy their code to anonymous memory at the same address, to have it in huge pages.
 * These make the record of such a mapping say which file the code is from.
 */
#ifndef PFL_TRACKER_MOVED_CODE_H
#define PFL_TRACKER_MOVED_CODE_H

#include "tracker/space.h"

/* Whether a mapping of this binary may hold a copy: it is anonymous, or its file is no ELF file. */
bool pfl_moved_code_may_be_in(const struct pfl_binary *binary, bool is_live);

enum pfl_code_match {
    PFL_CODE_DIFFERS,
    PFL_CODE_MATCHES,
    PFL_CODE_UNREADABLE,
};

/* Compares a live thread's memory with the file of `original`, where `mapping` overlaps that. */
enum pfl_code_match pfl_moved_code_compare(const struct perflet_mmap *mapping,
                                           const struct pfl_mapping *original);

/*
 * Where the code of an image lies, given any mapping of it, such as that of its read-only data.
 * False unless that overlaps `mapping`.
 */
bool pfl_moved_code_locate(const struct perflet_mmap *mapping, const struct perflet_mmap *neighbour,
                           struct pfl_binary *binary, struct pfl_mapping *original);

/* Makes the mapping that of the part of `original` which it overlaps. */
void pfl_moved_code_restore(struct perflet_mmap *mapping, const struct pfl_mapping *original);

#endif
