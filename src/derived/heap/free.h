/*
 * The ends of sampled blocks. A sample has no stack; its `addr` is the block's number, as in that
 * of the allocation, or 0 where a process has ended with blocks left. Its row follows that of
 * alloc.
 */
#ifndef PFL_DERIVED_HEAP_FREE_H
#define PFL_DERIVED_HEAP_FREE_H

#include "derived/derived.h"

extern const struct pfl_derived_event pfl_free_event;

/* What takes its place in a profile: the allocations that no free has answered. */
extern const struct pfl_derived_event pfl_live_event;

#endif
