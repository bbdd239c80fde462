/* Unwinds the user's stack from the registers and the stack copy in a sample. */
#ifndef PFL_UNWIND_WALK_H
#define PFL_UNWIND_WALK_H

#include "unwind/unwinder.h"

/* Corrections to the sampled registers. All zeros is none. */
struct pfl_walk_start {
    uint64_t pc;
    uint64_t sp_offset;
    bool is_return_address; /* `pc` is one */
    bool has_lost_fp;
    enum pfl_inference inference; /* of the whole stack */
};

/*
 * Appends the user's part to the unwinder's chain, and sets its status. `by_kernel` is what the
 * kernel found along the frame pointers, if it was asked.
 */
void pfl_walk(struct pfl_unwinder *unwinder, const struct perflet_record *record,
              struct perflet_callchain by_kernel, const struct pfl_space *space,
              const struct pfl_walk_start *start);

#endif
