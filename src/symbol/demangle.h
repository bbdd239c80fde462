/* Turns symbols into the names that functions have in C++, Rust, D, Ada, OCaml, Fortran and Java.
 */
#ifndef PFL_SYMBOL_DEMANGLE_H
#define PFL_SYMBOL_DEMANGLE_H

#include "base/pool.h"

/* The strings are those of struct perflet_frame. */
struct pfl_function_name {
    const char *name; /* without parameters, hash, symbol version or the suffix of a clone */
    const char *signature;
    const char *declaration;
    bool is_demangled; /* the symbol was a mangled one */
};

struct pfl_demangler {
    struct pfl_pool *pool; /* receives the strings */
    bool has_ada; /* Ada's symbols are valid C, so they are demangled only if this is set */
};

/* False without memory. */
bool pfl_demangle_function(const struct pfl_demangler *demangler, const char *symbol,
                           struct pfl_function_name *function);

/* Only the name; NULL without memory. */
const char *pfl_demangle(struct pfl_pool *pool, const char *symbol);

#endif
