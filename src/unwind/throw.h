/*
 * To land an exception, libgcc overwrites its own return address and saved registers with those of
 * the catching frame, and the return address into that frame with the landing pad. Its unwind table
 * does not show this.
 */
#ifndef PFL_UNWIND_THROW_H
#define PFL_UNWIND_THROW_H

#include "binary/image.h"
#include "unwind/cfi.h"

/* Whether the function with that row may have begun to do so when it is at `address`. */
bool pfl_throw_is_landing(const struct pfl_image *image, const struct pfl_row *row,
                          uint64_t address);

#endif
