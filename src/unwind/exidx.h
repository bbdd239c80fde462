/* 32-bit ARM's tables for exceptions. They describe a function only as it is during its calls. */
#ifndef PFL_UNWIND_EXIDX_H
#define PFL_UNWIND_EXIDX_H

#include "unwind/cfi.h"

/* False if no entry covers the address, or it says that it cannot unwind. */
bool pfl_exidx_row(const struct pfl_image *image, uint64_t address, struct pfl_row *row);

#endif
