/*
 * ELF files inside other files, such as the libraries that Android maps straight from a zip
 * archive. Such a binary has the path "FILE!0xOFFSET", with "/NAME" added if the archive gives it a
 * name.
 */
#ifndef PFL_BINARY_EMBEDDED_H
#define PFL_BINARY_EMBEDDED_H

#include "binary/image.h"

#include <limits.h>

/* pfl_image_open() that also takes such paths. */
int pfl_embedded_open(const char *path, struct pfl_image **image);

/* From which offset on a file may hold ELF files other than itself. UINT64_MAX if it is unreadable.
 */
uint64_t pfl_embedded_first_offset(const char *file);

struct pfl_inner_file {
    uint64_t offset;
    char suffix[NAME_MAX + 24]; /* of its path */
};

/* Finds the ELF file at or after `first` that has code in the part of `file` that is mapped. */
bool pfl_embedded_find(const char *file, uint64_t first, const struct perflet_mmap *mapping,
                       struct pfl_inner_file *found);

#endif
