/*
 * The outer frames that reads of live threads have found. A place is a hash of thread, function and
 * stack address; its tail is the chain of callers that a read found there.
 */
#ifndef PFL_UNWIND_HISTORY_H
#define PFL_UNWIND_HISTORY_H

#include "base/pool.h"

#include <perflet/record.h>

/* All zeros is an empty history. It forgets everything when it grows too large. */
struct pfl_history {
    struct pfl_map places; /* to the number of the latest tail, and a state */
    struct pfl_map former; /* a set: hashes of a place and a tail that another has followed */
    struct pfl_map slots;  /* to the hash of the latest call, with a score in its low bits */
    struct pfl_pool tails;
    int last; /* the number of the tail that was noted last */
    size_t bytes;
};

/* Returns whether tails take turns at the place: one has come back after another. */
bool pfl_history_note(struct pfl_history *history, uint64_t place, struct perflet_callchain tail);

/*
 * `slot` and `call` are hashes. Returns whether the slot is contested: for a while, more than about
 * one read in 32 has found another call there than the read before it.
 */
bool pfl_history_note_call(struct pfl_history *history, uint64_t slot, uint64_t call);

/* Tails last until the next note. They are empty if there is none. */
struct perflet_callchain pfl_history_latest(const struct pfl_history *history, uint64_t place);

/* The tail that was noted at least twice, if no other ever was. */
struct perflet_callchain pfl_history_agreed(const struct pfl_history *history, uint64_t place);
void pfl_history_free(struct pfl_history *history);

#endif
