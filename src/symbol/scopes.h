/*
 * Finds the function and the inlined calls at an address. libdw searches a unit's whole tree for
 * each address; this keeps an index of each level that a lookup has visited.
 */
#ifndef PFL_SYMBOL_SCOPES_H
#define PFL_SYMBOL_SCOPES_H

#include "symbol/lines.h"

#include <elfutils/libdw.h>

struct pfl_scope_range {
    uint64_t start, end;
    struct pfl_scope *scope;
};

/* A unit, a function or an inlined call, with the ranges of the scopes directly inside it. */
struct pfl_scope {
    Dwarf_Die die;
    struct pfl_scope *parent;
    struct pfl_scope *first_child, *next; /* for freeing */
    PFL_VECTOR(struct pfl_scope_range) ranges;
    enum {
        PFL_UNINDEXED,
        PFL_INDEXED,
        PFL_INDEXED_DEEPLY
    } state;

    /* What the user of the index has looked up. */
    const char *name;
    uint32_t file, line;     /* of an inlined call */
    struct pfl_lines *lines; /* of a unit; freed with it */
};

/* `root` starts as all zeros. Returns 0 or -ENOMEM. */
int pfl_scopes_index_units(struct pfl_scope *root, Dwarf *dwarf);
void pfl_scopes_free(struct pfl_scope *root);

/* With split DWARF, a unit's functions are in another file. Its name, or NULL. */
const char *pfl_scopes_split_name(Dwarf_Die *unit);
bool pfl_scopes_open_split(Dwarf_Die *unit, Dwarf_Die *split);

/*
 * Stores the innermost scope at `address`, which is `root` if no unit covers it. Its parents lead
 * through a function and a unit to `root`. Returns 0 or -ENOMEM.
 */
int pfl_scopes_find(struct pfl_scope *root, uint64_t address, struct pfl_scope **innermost);

#endif
