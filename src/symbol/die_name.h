#ifndef PFL_SYMBOL_DIE_NAME_H
#define PFL_SYMBOL_DIE_NAME_H

#include "base/pool.h"

#include <elfutils/libdw.h>

/*
 * The qualified name of a function or an inlined call, in `pool`. It is empty if the DIE has no
 * name, and NULL without memory.
 */
const char *pfl_die_name(struct pfl_pool *pool, Dwarf_Die *die);

/* Moves to the DIE that an attribute refers to. False, and no move, if there is none. */
bool pfl_die_follow(Dwarf_Die *die, unsigned name);

#endif
