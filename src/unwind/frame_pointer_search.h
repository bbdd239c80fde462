/* Finds the frame pointer of a frame that needs it, where the sample does not have it. */
#ifndef PFL_UNWIND_FRAME_POINTER_SEARCH_H
#define PFL_UNWIND_FRAME_POINTER_SEARCH_H

#include "unwind/walker.h"

/*
 * Searches the stack, past what the prologue allocated, for the first return address whose call can
 * lead to the current function. If there is one, sets the register and marks the callers inferred.
 */
void pfl_frame_pointer_search(struct pfl_walker *walk);

#endif
