/* The fast path for a deep recursion, in the copy or in a read of the live thread. */
#ifndef PFL_UNWIND_RECURSION_H
#define PFL_UNWIND_RECURSION_H

#include "unwind/walker.h"

/*
 * If the current function was just accepted as its own caller, appends the further frames of the
 * same size that return to the same place. Those need no checks.
 */
void pfl_walker_add_recursion(struct pfl_walker *walk);

#endif
