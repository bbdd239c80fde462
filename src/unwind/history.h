/*
 * The outer frames that live reads have found. When a read comes too late, the thread's earlier
 * stacks stand in for it, if they all agreed about that function at that place in the stack.
 */
#ifndef PFL_UNWIND_HISTORY_H
#define PFL_UNWIND_HISTORY_H

#include "base/pool.h"

#include <perflet/record.h>

/* All zeros is an empty history. It forgets everything when it grows too large. */
struct pfl_history {
    struct pfl_map places; /* to the number of the latest tail, and whether others agreed */
    struct pfl_pool tails;
    size_t bytes;
};

/* `place` is a hash of thread, function and stack address. Returns whether its tails vary. */
bool pfl_history_note(struct pfl_history *history, uint64_t place, struct perflet_callchain tail);

/* The entries that followed there last, or always and at least twice. They last until a note. */
struct perflet_callchain pfl_history_latest(const struct pfl_history *history, uint64_t place);
struct perflet_callchain pfl_history_agreed(const struct pfl_history *history, uint64_t place);
void pfl_history_free(struct pfl_history *history);

#endif
