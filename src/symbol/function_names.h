/*
 * The name, signature and declaration of the function that a DIE describes. They are the same for
 * its inlined copies, its clones and its symbol.
 */
#ifndef PFL_SYMBOL_FUNCTION_NAMES_H
#define PFL_SYMBOL_FUNCTION_NAMES_H

#include "symbol/die_tree.h"
#include "symbol/line_tables.h"
#include "symbol/scopes.h"
#include "symbol/symbol_names.h"

/* The caller sets the first three fields, and leaves the rest zero. */
struct pfl_function_names {
    struct pfl_symbol_names *symbols;
    struct pfl_line_tables *own_lines, *shared_lines; /* of the file, and of dwz's shared file */
    struct pfl_die_tree tree;
    struct pfl_map by_origin; /* the results, by the address of a DIE in memory */
    struct pfl_map copies; /* where an out-of-line copy starts, by the address of a declaration */
    struct pfl_arena arena;
};

/*
 * `die` is a function or an inlined call in `unit`. Without `needs_name`, only the declaration may
 * be set. NULL without memory.
 */
const struct pfl_function_name *pfl_function_names_get(struct pfl_function_names *names,
                                                       struct pfl_scope *unit, Dwarf_Die die,
                                                       bool needs_name);
void pfl_function_names_free(struct pfl_function_names *names);

#endif
