/*
 * The frames of one language in a recording: a function at a line for each number. A chain holds
 * them as addresses that no process can have. One thread adds to a table, and any may name from it.
 */
#ifndef PFL_LANGUAGE_FRAME_TABLE_H
#define PFL_LANGUAGE_FRAME_TABLE_H

#include "base/buffer.h"
#include "binary/provider.h"

/* An address is this, plus the language's number shifted, plus its offset in the language. */
#define PFL_LANGUAGE_ADDRESSES UINT64_C(0x7000000000000000)

enum {
    PFL_LANGUAGE_SHIFT = 40,
    PFL_LANGUAGE_NUMBERS = 16,
    PFL_LANGUAGE_FRAME_SIZE = 16, /* offsets; its address is in the middle, like a return address */
};

/* Starts as all zeros but for the first two. */
struct pfl_frame_table {
    unsigned language;
    pthread_mutex_t lock;
    struct pfl_pool definitions; /* as a recording has them */
    struct pfl_map restored;     /* for a file: from a frame's number to its definition's + 1 */
    size_t bytes;
};

void pfl_frame_table_free(struct pfl_frame_table *table);

/* Returns the frame's address. */
uint64_t pfl_frame_table_add(struct pfl_frame_table *table, const struct perflet_frame *frame);

/* Appends a whole record that defines the frame at an offset; docs/format.md describes it. */
void pfl_frame_table_save(struct pfl_frame_table *table, uint64_t offset, struct pfl_buffer *out);

/* Takes such a record, for the table of its language, and ignores others. Returns 0 or -ENOMEM. */
int pfl_frame_table_restore(struct pfl_frame_table tables[static PFL_LANGUAGE_NUMBERS],
                            struct perflet_bytes record);

/* The number of the language that an address belongs to, or 0. */
static inline unsigned pfl_language_of_address(uint64_t address)
{
    uint64_t number = (address - PFL_LANGUAGE_ADDRESSES) >> PFL_LANGUAGE_SHIFT;
    return number < PFL_LANGUAGE_NUMBERS ? (unsigned)number : 0;
}

static inline uint64_t pfl_language_first_address(unsigned language)
{
    return PFL_LANGUAGE_ADDRESSES + ((uint64_t)language << PFL_LANGUAGE_SHIFT);
}

/* For the binaries that have a `frame_table`. */
extern const struct pfl_provider pfl_frame_table_provider;

#endif
