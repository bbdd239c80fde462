/*
 * The last few stacks that were seen for each sort of wait. They stand in for those of like waits
 * that were not seen. The caller makes the key of a sort.
 */
#ifndef PFL_DERIVED_WAIT_EXAMPLES_H
#define PFL_DERIVED_WAIT_EXAMPLES_H

#include "derived/wait_stack.h"

/* All zeros is an empty one. */
struct pfl_wait_examples {
    struct pfl_map sorts;
};

/* NULL for the stack is an example too: of a wait that had none. False without memory. */
bool pfl_wait_examples_add(struct pfl_wait_examples *examples, uint64_t key,
                           struct pfl_wait_stack *stack, uint64_t time);

/* Stores each example of the sort in turn, so that all get their share. False if it has none. */
bool pfl_wait_examples_pick(struct pfl_wait_examples *examples, uint64_t key,
                            struct pfl_wait_stack **stack);

/* Drops the sorts that got no example since `time`. With UINT64_MAX that frees everything. */
void pfl_wait_examples_forget(struct pfl_wait_examples *examples, uint64_t time);

#endif
