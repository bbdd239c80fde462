/* The state of one walk up a stack, for the files that share the work. */
#ifndef PFL_UNWIND_WALKER_H
#define PFL_UNWIND_WALKER_H

#include "unwind/step.h"
#include "unwind/unwinder.h"

struct pfl_walker {
    struct pfl_unwinder *unwinder;
    const struct perflet_record *record;
    struct pfl_chain *chain;
    const struct pfl_space *space;
    const struct pfl_mapping *mapping; /* of the current frame, and likely of its caller */
    struct pfl_frame frame;
    struct pfl_rule rule;      /* of the current frame */
    size_t live_from;          /* the first entry that rests on the live thread, or 0 */
    struct pfl_code_site edge; /* the frame before that one */
    uint64_t callees;          /* a hash of the calls below that frame */
    bool has_same_callees;     /* the live thread was still in them */
    bool keep_registers;       /* take no compact steps, which forget most of them */
    bool needs_registers;
    bool has_met_jit;
};

/* For the rare frames whose compact rule needs a register that has to be worked out first. */
void pfl_walker_mend_registers(struct pfl_walker *walk);

/* Decides what becomes of the frames beyond the window, of a walk that ended for that reason. */
void pfl_walker_settle_live_part(struct pfl_walker *walk, enum perflet_truncation end,
                                 uint32_t tid);

#endif
