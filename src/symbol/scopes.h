/*
 * Finds the function and the inlined calls at an address. libdw searches a unit's whole tree for
 * each address; this keeps an index of each level that a lookup has visited.
 */
#ifndef PFL_SYMBOL_SCOPES_H
#define PFL_SYMBOL_SCOPES_H

#include "symbol/split_dwarf.h"

struct pfl_scope_range {
    uint64_t start, end;
    struct pfl_scope *scope;
};

/* A unit, a function or an inlined call, with the ranges of the scopes directly inside it. */
struct pfl_scope {
    Dwarf_Die die;
    const struct pfl_split_unit *split; /* holds the DIEs of a unit's functions, or NULL */
    struct pfl_scope *parent;
    struct pfl_scope *first_child, *next; /* for freeing */
    PFL_VECTOR(struct pfl_scope_range) ranges;
    enum {
        PFL_UNINDEXED,
        PFL_INDEXED,
        PFL_INDEXED_DEEPLY
    } state;

    /* Caches for the user of the index. */
    const struct pfl_function_name *name;
    struct pfl_line_table *lines; /* of a unit */
    uint32_t file, line;          /* of an inlined call */
    bool are_copies_listed;       /* of a unit */
};

/* `root` starts as all zeros. Returns 0 or -ENOMEM. */
int pfl_scopes_index_units(struct pfl_scope *root, Dwarf *dwarf);
void pfl_scopes_free(struct pfl_scope *root);

/*
 * Stores the innermost scope at `address`, which is `root` if no unit covers it. Its parents lead
 * through a function and a unit to `root`. Returns 0 or -ENOMEM.
 */
int pfl_scopes_find(struct pfl_scope *root, struct pfl_split_dwarf *split, uint64_t address,
                    struct pfl_scope **innermost);

#endif
