/*
 * Decides what to believe about the frames beyond a sample's stack copy. There are three sources,
 * in this order of trust:
 *
 * 1. The kernel's frame-pointer chain. It is from the moment of the sample, and is right as far as
 *    the unwind tables show that each function keeps a frame pointer.
 * 2. A read of the live thread, which has run on since the sample. The read succeeds if it agrees
 *    with the kernel's chain, each return address follows a call that can lead to the frame below,
 *    the frames reach a root, and the guards pass. The guards are the outermost return addresses
 *    found so far, which are read again together with the stack. Past a large frame it also fails
 *    at a call through a pointer, if reads keep finding different calls in that slot.
 * 3. The thread's earlier stacks. They stand in for a failed read, and never replace a good one.
 *
 * A walk calls begin(), then join(), note_step() and accepts() as it goes, and finish() at its end.
 */
#ifndef PFL_UNWIND_LIVE_STACK_H
#define PFL_UNWIND_LIVE_STACK_H

#include "unwind/call_check.h"
#include "unwind/history.h"
#include "unwind/kernel_chain.h"
#include "unwind/step.h"
#include "unwind/thread_reader.h"

enum {
    PFL_GUARDS = 4,
    PFL_GUARD_GAP = 504, /* bytes between two guards that are read as one range, at most */
    PFL_GUARD_ROOM = PFL_GUARDS * (PFL_GUARD_GAP + 8),
    PFL_FETCH_SIZE = 32 << 10,
};

struct pfl_live_stack {
    struct pfl_memory memory;
    struct pfl_thread_reader reader;
    struct pfl_history history;

    /* Where the current walk left the copy. */
    struct pfl_stack_edge {
        pid_t tid;                 /* 0 if there is no live thread */
        uint64_t address;          /* the first that the walk needed beyond the copy, or 0 */
        size_t entry;              /* the first of the chain that depends on it, or 0 */
        struct pfl_code_site site; /* of the frame before that entry */
        uint64_t guard_hash;       /* identifies the calls below that frame */
        bool has_same_guards;      /* the first read found them unchanged */
        bool is_far;               /* from the guards, which then prove little */
        bool has_contested_call;   /* an unproven one, in a slot where calls keep changing */
    } edge;

    /* Where it met the kernel's chain. */
    struct pfl_chain_joint {
        size_t entry;                 /* of the chain, at which `frames` belong; 0 if it did not */
        enum pfl_inference inference; /* of the step that leads there */
        struct pfl_kernel_frames frames;
    } joint;

    uint8_t buffer[PFL_GUARD_ROOM + PFL_FETCH_SIZE];
};

/* `tid` is 0 if the thread cannot be read. */
void pfl_live_stack_begin(struct pfl_live_stack *live, struct pfl_stack_bytes copy,
                          unsigned word_size, pid_t tid);

/*
 * Takes the kernel's frames for the next entries of the chain. Returns true if they are all that is
 * needed, so that the walk can finish without reading the thread.
 */
bool pfl_live_stack_join(struct pfl_live_stack *live, struct pfl_chain_joint joint);

/* To be called after a step from the frame at `callee`, before its caller is appended. */
void pfl_live_stack_note_first_step(struct pfl_live_stack *live, struct pfl_chain *chain,
                                    struct pfl_code_site callee);

static inline void pfl_live_stack_note_step(struct pfl_live_stack *live, struct pfl_chain *chain,
                                            struct pfl_code_site callee)
{
    if (PFL_UNLIKELY(live->edge.address && !live->edge.entry))
        pfl_live_stack_note_first_step(live, chain, callee);
}

/* Whether to believe that an inferred frame, which has that rule, is the caller of `callee`. */
bool pfl_live_stack_accepts(struct pfl_live_stack *live, struct pfl_calls *calls,
                            const struct pfl_frame *caller, struct pfl_rule rule,
                            const struct pfl_callee *callee);

/* Settles the chain's outer frames and its status, after a walk that ended for that reason. */
void pfl_live_stack_finish(struct pfl_live_stack *live, struct pfl_chain *chain,
                           enum perflet_truncation end, uint64_t space_version);

#endif
