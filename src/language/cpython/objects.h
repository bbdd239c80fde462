/* Reads Python's simple objects from a process. */
#ifndef PFL_LANGUAGE_CPYTHON_OBJECTS_H
#define PFL_LANGUAGE_CPYTHON_OBJECTS_H

#include "language/code_witness.h"
#include "language/cpython/layout.h"

enum {
    PFL_PYTHON_LONGEST_TEXT = 1024, /* bytes of UTF-8, with the terminator */
};

struct pfl_python_heap {
    struct pfl_language_process *process;
    const struct pfl_python_layout *layout;
};

/* These take a field from the copy of a struct. */
static inline uint64_t pfl_python_u64(const uint8_t *bytes, size_t offset)
{
    uint64_t value;
    memcpy(&value, bytes + offset, sizeof value);
    return value;
}

static inline uint32_t pfl_python_u32(const uint8_t *bytes, size_t offset)
{
    uint32_t value;
    memcpy(&value, bytes + offset, sizeof value);
    return value;
}

/* Whether a word is worth reading as the address of a struct. */
static inline bool pfl_python_may_point(uint64_t word)
{
    return word % 8 == 0 && word >= 1 << 16 && word >> 56 == 0;
}

/* A str as UTF-8, cut short if need be. False if the object is none. `witness` may be NULL. */
bool pfl_python_read_text(const struct pfl_python_heap *heap, uint64_t object,
                          struct pfl_code_witness *witness,
                          char text[static PFL_PYTHON_LONGEST_TEXT]);

#endif
