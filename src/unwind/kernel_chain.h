/*
 * The kernel follows frame pointers blindly: past a function without one it skips a caller or
 * reads garbage. The unwind tables tell from where on that may be so.
 */
#ifndef PFL_UNWIND_KERNEL_CHAIN_H
#define PFL_UNWIND_KERNEL_CHAIN_H

#include "unwind/unwinder.h"

/* Appends the user's part of a chain from the kernel to the unwinder's, and sets its status. */
void pfl_kernel_chain_take(struct pfl_unwinder *unwinder, struct perflet_callchain given,
                           const struct pfl_space *space);

/*
 * Goes on with `given` after the first `count` entries of the unwinder's chain, if it has the last
 * of those once and then reaches a root; with `must_be_exact`, only if tables vouch for each step.
 */
bool pfl_kernel_chain_continue(struct pfl_unwinder *unwinder, size_t count,
                               struct perflet_callchain given, const struct pfl_space *space,
                               bool must_be_exact);

#endif
