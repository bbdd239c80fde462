/* The frames at the offsets of one binary: what a recording stores, and what a profile shows. */
#ifndef PFL_PERFDATA_NAMES_H
#define PFL_PERFDATA_NAMES_H

#include "binary/binary.h"

#include <perflet/symbolizer.h>

/* Strings are interned, so two frames are in the same function if the pointers are equal. */
struct pfl_names {
    struct pfl_binary *binary;
    struct pfl_pool strings;
    struct pfl_map by_offset; /* to the innermost frame */
    struct pfl_arena frames;
};

/* All zeros is an empty set. */
struct pfl_name_set {
    PFL_VECTOR(struct pfl_names *) by_binary; /* with gaps of NULL */
};

/* The names of a binary, added if they are new. NULL without memory. */
struct pfl_names *pfl_name_set_get(struct pfl_name_set *set, struct pfl_binary *binary);
void pfl_name_set_free(struct pfl_name_set *set);

static inline const struct perflet_frame *pfl_names_find(const struct pfl_names *names,
                                                         uint64_t offset)
{
    return pfl_map_get_pointer(&names->by_offset, offset);
}

/*
 * Keeps the frames at an offset: innermost first, with strings from `names->strings`. Their binary,
 * offset and links are filled in, and all get the outermost one's `function_offset`. Returns 0 or
 * -ENOMEM.
 */
int pfl_names_add(struct pfl_names *names, uint64_t offset, const struct perflet_frame *frames,
                  size_t count);

#endif
