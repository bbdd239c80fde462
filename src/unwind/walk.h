/* Unwinds the user's stack from the registers and the window in a sample. */
#ifndef PFL_UNWIND_WALK_H
#define PFL_UNWIND_WALK_H

#include "unwind/unwinder.h"

/*
 * Appends the user's part to the unwinder's chain, and sets its status. `by_kernel` is what the
 * kernel found along the frame pointers, if it was asked.
 */
void pfl_walk(struct pfl_unwinder *unwinder, const struct perflet_record *record,
              struct perflet_callchain by_kernel, const struct pfl_space *space);

#endif
