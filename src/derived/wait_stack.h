/* A stack that is kept until a wait ends, or longer as an example. It never changes. */
#ifndef PFL_DERIVED_WAIT_STACK_H
#define PFL_DERIVED_WAIT_STACK_H

#include "sample/sample.h"

struct pfl_wait_stack {
    size_t holders;
    uint32_t pid, tid;
    const struct pfl_space *space; /* only to compare: it may be gone */
    struct pfl_status status;
    uint64_t hash;  /* of the entries and the status */
    uint64_t place; /* a hash of the user's entries alone, or 0 if there are none */
    size_t count;
    uint64_t entries[];
};

/* A copy of the thread, space, chain and status of a sample. NULL without memory. */
struct pfl_wait_stack *pfl_wait_stack_create(const struct pfl_sample *sample);

/* Makes `*holder` let go of its stack, and hold this one. Either may be NULL. */
void pfl_wait_stack_hold(struct pfl_wait_stack **holder, struct pfl_wait_stack *stack);

#endif
