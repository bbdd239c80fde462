/* Whether a binary ever takes the address of a function. If not, no pointer can lead to it. */
#ifndef PFL_UNWIND_REFERENCES_H
#define PFL_UNWIND_REFERENCES_H

#include "binary/image.h"

enum pfl_references {
    PFL_REFERENCES_UNKNOWN = 1, /* the binary is too large to read, or not for x86-64 */
    PFL_REFERENCES_ONLY_CALLS,
    PFL_REFERENCES_OF_ANY_KIND,
};

/* Reads the whole binary for references to the function at `start`. */
enum pfl_references pfl_references_find(const struct pfl_image *image, uint64_t start);

#endif
