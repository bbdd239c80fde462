/*
 * The stack of a sampled thread: the window that the kernel copied, and beyond it the live thread.
 *
 * The live thread has moved on since the sample. Its memory is read together with the slots of the
 * outermost return addresses found so far, and those tell whether it is still in the same calls.
 */
#ifndef PFL_UNWIND_MEMORY_H
#define PFL_UNWIND_MEMORY_H

#include "base/macros.h"

#include <perflet/profile.h>
#include <string.h>

enum {
    PFL_ANCHORS = 4,
    PFL_REMEMBERED_SLOTS = 256,
    PFL_LIVE_CHUNK = 32 << 10,
};

struct pfl_stack_bytes {
    uint64_t start;
    uint64_t size;
    const uint8_t *bytes;
};

struct pfl_anchor {
    uint64_t slot, value;
};

struct pfl_memory {
    struct pfl_stack_bytes window, live;
    unsigned word_size;
    pid_t tid; /* 0 if there is no live thread to read */
    struct pfl_anchor anchors[PFL_ANCHORS];
    size_t anchor_count;    /* ever added; the last PFL_ANCHORS are kept */
    uint64_t first_outside; /* the first address that was wanted beyond the window, or 0 */
    bool needs_proof;       /* no anchor vouches for the live memory, so the next call must */
    enum perflet_truncation failure;      /* why the last read failed */
    uint64_t slots[PFL_REMEMBERED_SLOTS]; /* of more anchors than those */
    uint8_t chunk[PFL_LIVE_CHUNK];
};

void pfl_memory_reset(struct pfl_memory *memory, struct pfl_stack_bytes window, unsigned word_size,
                      pid_t tid);

static inline void pfl_memory_anchor(struct pfl_memory *memory, uint64_t slot, uint64_t value)
{
    memory->slots[memory->anchor_count % PFL_REMEMBERED_SLOTS] = slot;
    memory->anchors[memory->anchor_count++ % PFL_ANCHORS] = (struct pfl_anchor){slot, value};
}

static inline bool pfl_stack_bytes_read(const struct pfl_stack_bytes *span, uint64_t address,
                                        unsigned word_size, uint64_t *value)
{
    uint64_t offset = address - span->start;
    if (offset >= span->size || span->size - offset < word_size)
        return false;
    uint32_t narrow;
    if (word_size == 8) {
        memcpy(value, span->bytes + offset, 8);
    } else {
        memcpy(&narrow, span->bytes + offset, 4);
        *value = narrow;
    }
    return true;
}

/* Whether `address` lies far beyond the last anchor. */
bool pfl_memory_is_in_large_frame(const struct pfl_memory *memory, uint64_t address);

uint64_t pfl_memory_hash_anchors(const struct pfl_memory *memory);

bool pfl_memory_read_live(struct pfl_memory *memory, uint64_t address, uint64_t *value);

/* Reads a word only if it is at hand. */
static inline bool pfl_memory_peek(const struct pfl_memory *memory, uint64_t address,
                                   uint64_t *value)
{
    return pfl_stack_bytes_read(&memory->window, address, memory->word_size, value) ||
           pfl_stack_bytes_read(&memory->live, address, memory->word_size, value);
}

/* Reads a word. On failure, `failure` says why. */
static inline bool pfl_memory_read(struct pfl_memory *memory, uint64_t address, uint64_t *value)
{
    return pfl_stack_bytes_read(&memory->window, address, memory->word_size, value) ||
           pfl_memory_read_live(memory, address, value);
}

#endif
