/*
 * A file in the user's cache folder with the functions of the running kernel, by their distance
 * from its start. Writing /proc/kallsyms takes the kernel several times as long as a short
 * recording takes us. Modules and BPF programs move, and are left out. All zeros is an empty cache.
 */
#ifndef PFL_NAMES_KERNEL_CACHE_H
#define PFL_NAMES_KERNEL_CACHE_H

#include "binary/kallsyms.h"

struct pfl_kernel_cache {
    void *mapping;
    size_t size;
    const struct pfl_cached_function *functions;
    size_t count;
    struct pfl_cursor names;
};

/* False unless `kernel` is the running one, whose addresses are visible, and it has a whole file.
 */
bool pfl_kernel_cache_open(struct pfl_kernel_cache *cache, const struct pfl_kernel *kernel);
void pfl_kernel_cache_close(struct pfl_kernel_cache *cache);

/* The function at that distance from the kernel's start, and how far into it that is; or NULL. */
const char *pfl_kernel_cache_find(const struct pfl_kernel_cache *cache, uint64_t distance,
                                  uint64_t *within);

/* Writes the file, if `kernel` is such a one and the user has a cache folder. */
void pfl_kernel_cache_write(const struct pfl_kernel *kernel, const struct pfl_symbols *symbols);

#endif
