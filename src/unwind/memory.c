#include "unwind/memory.h"

enum {
    CACHE_LINE = 64,
    INNERMOST_BYTES = 1024,
};

void pfl_memory_reset(struct pfl_memory *memory, struct pfl_stack_bytes copy, unsigned word_size)
{
    /* A walk would miss the cache once per frame. The previous stack predicts which lines. */
    for (size_t at = 0; at < PFL_MIN(copy.size, INNERMOST_BYTES); at += CACHE_LINE)
        __builtin_prefetch(copy.bytes + at);
    size_t count = PFL_MIN(memory->return_count, PFL_REMEMBERED_RETURNS);
    for (const struct pfl_return_slot *slot = memory->returns; count--; slot++)
        if (slot->address - copy.start < copy.size)
            __builtin_prefetch(copy.bytes + (slot->address - copy.start));

    memory->copy = copy;
    memory->fetched = (struct pfl_stack_bytes){0};
    memory->word_size = word_size;
    memory->return_count = 0;
    memory->failure = PERFLET_TRUNCATION_NONE;
}

bool pfl_memory_read_beyond_copy(struct pfl_memory *memory, uint64_t address, uint64_t *value)
{
    if (pfl_stack_bytes_read(&memory->fetched, address, memory->word_size, value))
        return true;
    memory->failure =
        memory->fetch ? memory->fetch(memory->owner, address) : PERFLET_TRUNCATION_STACK_GONE;
    if (memory->failure)
        memory->fetched.size = 0;
    return pfl_stack_bytes_read(&memory->fetched, address, memory->word_size, value);
}
