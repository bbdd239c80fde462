/* Whether a binary ever takes the address of a function. If not, no pointer can lead to it. */
#ifndef PFL_UNWIND_REFERENCES_H
#define PFL_UNWIND_REFERENCES_H

#include "binary/image.h"

/*
 * Reads the whole binary for references to the function at `start`, and tells whether they are all
 * direct calls. False too if the binary is too large to read, or not for x86-64.
 */
bool pfl_references_are_only_calls(const struct pfl_image *image, uint64_t start);

#endif
