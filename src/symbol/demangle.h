#ifndef PFL_SYMBOL_DEMANGLE_H
#define PFL_SYMBOL_DEMANGLE_H

#include "base/pool.h"

/*
 * The name that a symbol has in the source: C++ and Rust demangled, without parameters, hash,
 * symbol version or the suffix of a compiler's clone. It lives in `pool`; NULL without memory.
 */
const char *pfl_demangle(struct pfl_pool *pool, const char *symbol);

#endif
