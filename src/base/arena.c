#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_BLOCK = 1 << 10,
    LARGEST_BLOCK = 1 << 18,
};

struct pfl_arena_block {
    struct pfl_arena_block *previous;
    size_t size;
    uint64_t words[];
};

void *pfl_arena_allocate(struct pfl_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size = (size_t)pfl_align(size, 8);
    if (!arena->last || size > arena->left) {
        size_t usual = arena->last ? PFL_MIN(arena->last->size * 2, LARGEST_BLOCK) : FIRST_BLOCK;
        size_t block_size = PFL_MAX(size, usual);
        struct pfl_arena_block *block = calloc(1, sizeof *block + block_size);
        if (!block)
            return NULL;
        block->previous = arena->last;
        block->size = block_size;
        *arena = (struct pfl_arena){block, (char *)block->words, block_size};
    }
    void *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memory;
}

void *pfl_arena_copy(struct pfl_arena *arena, const void *bytes, size_t size)
{
    void *copy = pfl_arena_allocate(arena, size + 1);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *pfl_arena_format(struct pfl_arena *arena, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return NULL;
    char *copy = pfl_arena_copy(arena, text, (size_t)length);
    free(text);
    return copy;
}

void pfl_arena_free(struct pfl_arena *arena)
{
    while (arena->last) {
        struct pfl_arena_block *block = arena->last;
        arena->last = block->previous;
        free(block);
    }
    *arena = (struct pfl_arena){0};
}
