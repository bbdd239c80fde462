/* Unwinds the user's stack from the registers and the window in a sample. */
#ifndef PFL_UNWIND_WALK_H
#define PFL_UNWIND_WALK_H

#include "unwind/unwinder.h"

/* Appends the user's part to the unwinder's chain, and sets its status. */
void pfl_walk(struct pfl_unwinder *unwinder, const struct perflet_record *record,
              const struct pfl_space *space);

#endif
