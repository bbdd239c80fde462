/*
 * Spells the name and the signature of a function from its DIEs, as the demangler would from its
 * symbol. GCC gives no linkage name to a C++ function that is local to its file, so this is the
 * only way to name one that was inlined everywhere.
 */
#ifndef PFL_SYMBOL_DIE_NAME_H
#define PFL_SYMBOL_DIE_NAME_H

#include "base/buffer.h"
#include "symbol/die_tree.h"

/* These append a terminated string. The name is qualified by all enclosing scopes. */
void pfl_die_name(struct pfl_die_tree *tree, Dwarf_Die function, struct pfl_buffer *text);
void pfl_die_signature(struct pfl_die_tree *tree, Dwarf_Die function, struct pfl_buffer *text);

#endif
