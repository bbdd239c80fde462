/* 32-bit ARM's exception tables (.ARM.exidx). They are valid only at a function's calls. */
#ifndef PFL_UNWIND_EXIDX_H
#define PFL_UNWIND_EXIDX_H

#include "unwind/cfi.h"

/* False if no entry covers the address, or it says that it cannot unwind. */
bool pfl_exidx_row(const struct pfl_image *image, uint64_t address, struct pfl_row *row);

#endif
