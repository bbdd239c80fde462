/*
 * The functions that one process generated while it ran, by address and time.
 *
 * Names are stored by offset, and an address is its own offset, unless several functions had it in
 * turn. Each function also owns a range of spare offsets, which no address has, for that case.
 */
#ifndef PFL_RUNTIME_CODE_MAP_H
#define PFL_RUNTIME_CODE_MAP_H

#include "base/arena.h"
#include "base/vector.h"

#define PFL_FIRST_SPARE_OFFSET (UINT64_C(1) << 62)

struct pfl_code_range {
    uint64_t start, size;
    uint64_t time;   /* the function was not there before this; 0 if unknown */
    uint64_t offset; /* the first of its spare offsets */
    uint64_t reach;  /* in a sorted list: the highest end so far */
    const char *name;
    bool overlaps;
};

typedef PFL_VECTOR(struct pfl_code_range) pfl_code_ranges;

struct pfl_spare_offset {
    uint64_t offset;
    size_t function; /* its index */
};

/* All zeros is an empty map. Failures are -ENOMEM. */
struct pfl_code_map {
    pfl_code_ranges functions; /* by address, once it is indexed */
    pfl_code_ranges reuses;    /* those that overlap another, by address */
    PFL_VECTOR(struct pfl_spare_offset) by_offset;
    size_t indexed;
    uint64_t spare_used;
    bool has_stored_reuses; /* they came from a recording, whose names rest on them */
    bool is_ambiguous;      /* functions of different names had one address, at unknown times */
    struct pfl_arena texts;
};

/* The map's own copy of a name, cut to the longest allowed. NULL without memory. */
const char *pfl_code_map_keep(struct pfl_code_map *map, const void *name, size_t length);

/* Adds a function with such a name, unless its range makes no sense. */
int pfl_code_map_add(struct pfl_code_map *map, uint64_t start, uint64_t size, uint64_t time,
                     const char *name);

/* Must follow additions, to the functions or to stored reuses, before any look-up. */
int pfl_code_map_index(struct pfl_code_map *map);
void pfl_code_map_free(struct pfl_code_map *map);

/* A time, and the span around it for which an answer holds: from `from`, and before `until`. */
struct pfl_validity {
    uint64_t time, from, until;
};

/* Turns an address into a spare offset if it was reused; false if not. Narrows `validity`. */
bool pfl_code_map_locate(const struct pfl_code_map *map, uint64_t *address,
                         struct pfl_validity *validity);

/* The function at an offset, or NULL. `*within` is how far into the function that is. */
const struct pfl_code_range *pfl_code_map_find(const struct pfl_code_map *map, uint64_t offset,
                                               uint64_t *within);

#endif
