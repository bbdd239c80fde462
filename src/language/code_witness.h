/*
 * A runtime frees code, and puts other code at its address. A witness is a few of the bytes that
 * were read for it, which would then differ. One system call reads them all again.
 */
#ifndef PFL_LANGUAGE_CODE_WITNESS_H
#define PFL_LANGUAGE_CODE_WITNESS_H

#include "language/language.h"

enum {
    PFL_CODE_WITNESS_RANGES = 8,
};

/* All zeros is an empty one. */
struct pfl_code_witness {
    uint64_t hash;
    uint64_t addresses[PFL_CODE_WITNESS_RANGES]; /* sorted */
    uint8_t sizes[PFL_CODE_WITNESS_RANGES];
    uint8_t count;
};

/* Adds bytes that were read at `address`. */
void pfl_code_witness_add(struct pfl_code_witness *witness, uint64_t address, const void *bytes,
                          size_t size);

/* Nothing can be learned about a process that has ended, so there it holds for ever. */
bool pfl_code_witness_holds(const struct pfl_code_witness *witness,
                            const struct pfl_language_process *process);

#endif
