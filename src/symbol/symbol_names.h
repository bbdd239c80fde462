/* A binary's function symbols with their demangled names, and which of them share their code. */
#ifndef PFL_SYMBOL_SYMBOL_NAMES_H
#define PFL_SYMBOL_SYMBOL_NAMES_H

#include "binary/symbols.h"
#include "symbol/demangle.h"

/* The caller sets `demangler.pool`, and leaves the rest zero. */
struct pfl_symbol_names {
    struct pfl_demangler demangler;
    struct pfl_symbols table;
    bool linker_can_fold;
    struct pfl_map names;     /* by the address of a symbol's text */
    struct pfl_map folded;    /* by the address of a symbol: 1 for no, 2 for yes */
    struct pfl_map originals; /* for clones.h */
    struct pfl_arena arena;
    struct pfl_pool unshown; /* names that are only compared */
};

/* Adds an image's symbols. The caller sorts the table after the last. Returns 0 or -ENOMEM. */
int pfl_symbol_names_add(struct pfl_symbol_names *symbols, const struct pfl_image *image);
void pfl_symbol_names_free(struct pfl_symbol_names *symbols);

/* `symbol` is a text that lasts as long as the table. NULL without memory. */
const struct pfl_function_name *pfl_symbol_names_demangle(struct pfl_symbol_names *symbols,
                                                          const char *symbol);

/* Whether another function than that of `symbol`, and not just an alias, has the same address. */
bool pfl_symbol_names_is_folded(struct pfl_symbol_names *symbols, const struct pfl_symbol *symbol);

/* Of the symbols at the same address as `symbol`, the one for this function; else NULL. */
const struct pfl_symbol *pfl_symbol_names_choose(struct pfl_symbol_names *symbols,
                                                 const struct pfl_symbol *symbol, const char *name,
                                                 const char *signature);

#endif
