/* The state of one walk up a stack, shared by walk.c and the files for special kinds of frame. */
#ifndef PFL_UNWIND_WALKER_H
#define PFL_UNWIND_WALKER_H

#include "unwind/guide.h"
#include "unwind/unwinder.h"

struct pfl_walker {
    struct pfl_unwinder *unwinder;
    const struct perflet_record *record;
    struct pfl_chain *chain;
    const struct pfl_space *space;
    const struct pfl_mapping *mapping; /* of the current frame, and likely of its caller */
    struct pfl_guide *guide;           /* or NULL */
    struct pfl_file_span guided_code;  /* of a file, where only the guide can step; may be empty */
    struct pfl_frame frame;
    struct pfl_rule rule; /* of the current frame */

    struct perflet_callchain by_kernel; /* the user's part of the kernel's chain, or empty */
    uint64_t sampled_fp;                /* where that chain begins */

    uint64_t goroutine_sp; /* where the goroutine's frames go on after the C frames, or 0 */
    unsigned descents;     /* steps to a stack at lower addresses */
    bool keeps_registers;  /* it takes no compact steps, which restore only sp, fp and pc */
    bool needs_registers;  /* a step failed, perhaps for lack of the others */
};

/* Where the kernel's chain has the word in `slot`, which is outside the copy; 0 if it has not. */
static inline size_t pfl_walker_kernel_index(const struct pfl_walker *walk, uint64_t slot)
{
    return pfl_kernel_chain_find_slot(walk->by_kernel, walk->frame.memory, walk->sampled_fp, slot);
}

static inline bool pfl_rule_is_plain(struct pfl_rule rule)
{
    return (rule.kind == PFL_RULE_FROM_SP || rule.kind == PFL_RULE_FROM_FP) && !rule.from_code &&
           !rule.is_throwing && rule.return_offset;
}

/* Whether a fast path may take the next steps. */
static inline bool pfl_walker_may_hurry(const struct pfl_walker *walk)
{
    const struct pfl_frame *frame = &walk->frame;
    return pfl_rule_is_plain(walk->rule) && !frame->interrupted && !frame->has_vague_sp &&
           !walk->guide && !walk->keeps_registers &&
           (frame->registers.known & pfl_register_bit(frame->arch->fp));
}

#endif
