/*
 * The frames at the offsets of one binary. A table only grows and its frames never move, so the
 * cache that fills it and the profiles that show its frames share it, also across threads.
 */
#ifndef PFL_NAMES_TABLE_H
#define PFL_NAMES_TABLE_H

#include "base/pool.h"

#include <perflet/symbolizer.h>

/* Strings are interned, so within a table equal ones have equal pointers. */
struct pfl_name_table {
    size_t users; /* changed atomically */
    const char *path;
    uint32_t flags; /* that all its frames have */
    struct pfl_pool strings;
    struct pfl_map by_offset; /* to the innermost frame */
    struct pfl_map chosen;    /* the results of pfl_folded_choose() */
    struct pfl_arena frames;
};

/* With one user. NULL without memory. */
struct pfl_name_table *pfl_name_table_create(const char *path, uint32_t flags);
struct pfl_name_table *pfl_name_table_hold(struct pfl_name_table *table);
void pfl_name_table_release(struct pfl_name_table *table);

static inline const struct perflet_frame *pfl_name_table_find(const struct pfl_name_table *table,
                                                              uint64_t offset)
{
    return pfl_map_get_pointer(&table->by_offset, offset);
}

/*
 * Keeps the frames at an offset, in place of any earlier ones: innermost first, with strings from
 * `table->strings`. Their binary, offset and links are filled in, and all get the outermost one's
 * `function_offset`. Returns the first, or NULL without memory.
 */
const struct perflet_frame *pfl_name_table_add(struct pfl_name_table *table, uint64_t offset,
                                               const struct perflet_frame *frames, size_t count);

static inline const struct perflet_frame *pfl_frame_outermost(const struct perflet_frame *frame)
{
    while (frame->inlined_into)
        frame = frame->inlined_into;
    return frame;
}

static inline bool pfl_frame_is_named(const struct perflet_frame *frame)
{
    return !(pfl_frame_outermost(frame)->flags & PERFLET_FRAME_UNNAMED);
}

#endif
