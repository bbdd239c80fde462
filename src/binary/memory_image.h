/* Images put together from a process's memory, for code whose file cannot be had. */
#ifndef PFL_BINARY_MEMORY_IMAGE_H
#define PFL_BINARY_MEMORY_IMAGE_H

#include "binary/image.h"

/*
 * Copies the binary behind an executable mapping. It has unwind tables and exported symbols; only
 * a vdso has sections too. Returns 0 or a negative errno.
 */
int pfl_loaded_open(const struct perflet_mmap *mapping, struct pfl_image **image);

/* Whether a file has the same code and build id as such a copy. */
bool pfl_loaded_is_copy_of(const struct pfl_image *copy, const struct pfl_image *file);

/* The vdso of this process. The kernel gives all processes of one word size the same. */
int pfl_loaded_open_own_vdso(struct pfl_image **image);

#endif
