/* Memory that never moves and is freed all at once. All zeros is an empty arena. */
#ifndef PFL_BASE_ARENA_H
#define PFL_BASE_ARENA_H

#include "base/macros.h"

#include <stddef.h>

struct pfl_arena {
    struct pfl_arena_block *last;
    char *next;
    size_t left;
};

/* Zeroed and aligned to 8. These return NULL when memory runs out. */
void *pfl_arena_allocate(struct pfl_arena *arena, size_t size);

/* The copy is followed by a zero byte, so it can be a string. */
void *pfl_arena_copy(struct pfl_arena *arena, const void *bytes, size_t size);
char *pfl_arena_format(struct pfl_arena *arena, const char *format, ...) PFL_PRINTF(2);

void pfl_arena_free(struct pfl_arena *arena);

#endif
