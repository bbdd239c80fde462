/*
 * Chooses among functions that were folded into one piece of code. For a call to such code, a name
 * table may hold the function that is called, under the call's offset with PFL_CALLEE_KEY added.
 * That frame's `function_offset` is the offset of the code.
 */
#ifndef PFL_NAMES_FOLDED_H
#define PFL_NAMES_FOLDED_H

#include "names/table.h"

#define PFL_CALLEE_KEY (UINT64_C(1) << 63)

/*
 * The frames that stand for `folded` when it was called from `caller`: `folded` itself unless the
 * caller tells which function it is. They live as long as the table. NULL without memory.
 */
const struct perflet_frame *pfl_folded_choose(struct pfl_name_table *table,
                                              const struct perflet_frame *folded,
                                              const struct perflet_frame *caller);

#endif
