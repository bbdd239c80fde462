/* Moves between DIEs: along references, and up the tree, which libdw can only walk down. */
#ifndef PFL_SYMBOL_DIE_TREE_H
#define PFL_SYMBOL_DIE_TREE_H

#include "base/map.h"

#include <elfutils/libdw.h>

/* Moves to the DIE that an attribute refers to. False, and no move, if there is none. */
bool pfl_die_follow(Dwarf_Die *die, unsigned name);

/* The DIE that first declares what `die` is a copy or the definition of. */
Dwarf_Die pfl_die_declaration(Dwarf_Die die);

/* An attribute of `die` or of the DIEs on the way to its declaration; else NULL. */
Dwarf_Attribute *pfl_die_attribute(Dwarf_Die die, unsigned name, Dwarf_Attribute *attribute);

/* Likewise its value. */
const char *pfl_die_string(Dwarf_Die die, unsigned name);
uint64_t pfl_die_number(Dwarf_Die die, unsigned name, uint64_t fallback);
bool pfl_die_flag(Dwarf_Die die, unsigned name);

/* DW_LANG_C99 and so on, or -1. */
int pfl_die_language(Dwarf_Die die);

/* Remembers the children of the DIEs that it has searched. All zeros is an empty one. */
struct pfl_die_tree {
    struct pfl_map children; /* by the address of a DIE in memory */
};

/* Moves to the parent. False at a unit, and without memory. */
bool pfl_die_parent(struct pfl_die_tree *tree, Dwarf_Die *die);
void pfl_die_tree_free(struct pfl_die_tree *tree);

enum {
    PFL_DEEPEST_NESTING = 256,
};

/* Visits the DIEs below one, parents before their children. */
struct pfl_die_walk {
    Dwarf_Die path[PFL_DEEPEST_NESTING];
    size_t depth;
};

/* These return NULL at the end. `enters` says whether to visit the last DIE's children. */
Dwarf_Die *pfl_die_walk_begin(struct pfl_die_walk *walk, Dwarf_Die *top);
Dwarf_Die *pfl_die_walk_next(struct pfl_die_walk *walk, bool enters);

#endif
