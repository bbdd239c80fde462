/* PLT stubs have no symbols; each is named after the function that it leads to. */
#ifndef PFL_SYMBOL_PLT_H
#define PFL_SYMBOL_PLT_H

#include "binary/symbols.h"

/* The symbol that the stub at `address` jumps to, or NULL if there is no such stub. */
const char *pfl_plt_target(const struct pfl_image *image, const struct pfl_symbols *symbols,
                           uint64_t address);

#endif
