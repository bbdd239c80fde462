/* The stack as a walk reads it: the copy in the sample, and whatever was fetched beyond that. */
#ifndef PFL_UNWIND_MEMORY_H
#define PFL_UNWIND_MEMORY_H

#include "base/macros.h"

#include <perflet/profile.h>
#include <string.h>

enum {
    PFL_REMEMBERED_RETURNS = 256,
};

struct pfl_stack_bytes {
    uint64_t start;
    uint64_t size;
    const uint8_t *bytes;
};

struct pfl_return_slot {
    uint64_t address, value;
};

struct pfl_memory {
    struct pfl_stack_bytes copy, fetched;
    unsigned word_size;
    /* Makes `fetched` hold the word at `address`, or returns why it cannot. May be NULL. */
    enum perflet_truncation (*fetch)(void *owner, uint64_t address);
    void *owner;
    enum perflet_truncation failure; /* why the last read failed */
    size_t return_count;             /* found by this walk; `returns` is a ring of the latest */
    struct pfl_return_slot returns[PFL_REMEMBERED_RETURNS];
};

/* Begins a walk over another copy. */
void pfl_memory_reset(struct pfl_memory *memory, struct pfl_stack_bytes copy, unsigned word_size);

static inline void pfl_memory_note_return(struct pfl_memory *memory, uint64_t slot, uint64_t value)
{
    memory->returns[memory->return_count++ % PFL_REMEMBERED_RETURNS] =
        (struct pfl_return_slot){slot, value};
}

static inline bool pfl_stack_bytes_read(const struct pfl_stack_bytes *stack, uint64_t address,
                                        unsigned word_size, uint64_t *value)
{
    uint64_t offset = address - stack->start;
    if (offset >= stack->size || stack->size - offset < word_size)
        return false;
    uint32_t narrow;
    if (word_size == 8) {
        memcpy(value, stack->bytes + offset, 8);
    } else {
        memcpy(&narrow, stack->bytes + offset, 4);
        *value = narrow;
    }
    return true;
}

static inline bool pfl_memory_read_copy(const struct pfl_memory *memory, uint64_t address,
                                        uint64_t *value)
{
    return pfl_stack_bytes_read(&memory->copy, address, memory->word_size, value);
}

/* Reads a word if that needs no fetch. */
static inline bool pfl_memory_peek(const struct pfl_memory *memory, uint64_t address,
                                   uint64_t *value)
{
    return pfl_memory_read_copy(memory, address, value) ||
           pfl_stack_bytes_read(&memory->fetched, address, memory->word_size, value);
}

bool pfl_memory_read_beyond_copy(struct pfl_memory *memory, uint64_t address, uint64_t *value);

/* Reads a word. On failure, `failure` says why. */
static inline bool pfl_memory_read(struct pfl_memory *memory, uint64_t address, uint64_t *value)
{
    return pfl_memory_read_copy(memory, address, value) ||
           pfl_memory_read_beyond_copy(memory, address, value);
}

#endif
