/*
 * A compiler's clones of a function, such as f.cold and f.part.0, are static symbols even if the
 * function is not. This tells whose they are.
 */
#ifndef PFL_SYMBOL_CLONES_H
#define PFL_SYMBOL_CLONES_H

#include "base/map.h"
#include "binary/symbols.h"

/*
 * The `file` of the function that `symbol` is, or is a clone of; or -ENOMEM. `originals` is a cache
 * for this table, which begins empty.
 */
int64_t pfl_clones_find_file(struct pfl_map *originals, const struct pfl_symbols *table,
                             const struct pfl_symbol *symbol);

#endif
