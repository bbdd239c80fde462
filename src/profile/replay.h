/* A file's records in order, with the processes kept up to date and each sample's stack found. */
#ifndef PFL_PROFILE_REPLAY_H
#define PFL_PROFILE_REPLAY_H

#include "codec/stitch.h"
#include "perfdata/reader.h"
#include "process/tasks.h"
#include "profile/members.h"
#include "unwind/unwinder.h"

enum pfl_chain_source {
    PFL_CHAIN_RECORDED, /* the sample's own call chain, or the part of it that can be trusted */
    PFL_CHAIN_UNWOUND,  /* from its copy of the stack */
    PFL_CHAIN_BRANCHES, /* from the processor's call stack (LBR) */
    PFL_CHAIN_GUEST,    /* none, since its addresses are a virtual machine's */
};

/* All but `record` is for samples only. It lasts until the next step. */
struct pfl_replayed {
    const struct perflet_record *record;
    const struct pfl_thread *thread;
    struct perflet_callchain chain; /* as docs/format.md describes it */
    struct pfl_status status;
    enum pfl_chain_source source;
    uint64_t period;
    /* If not 0, a hash of all that its thread and stack rest on, and the stack is not found yet. */
    uint64_t signature;
};

enum pfl_stack_work {
    PFL_STACKS_JUDGED,   /* a chain of frame pointers is cut where it may be wrong */
    PFL_STACKS_AS_GIVEN, /* it is left alone, and has no status */
    PFL_STACKS_UNWANTED, /* every chain is left alone */
};

struct pfl_replay {
    struct perflet_reader *reader;
    struct pfl_tasks tasks;
    struct pfl_unwinder *unwinder; /* for samples that were not unwound when they were recorded */
    uint64_t kernel_text;          /* where the recorded kernel was, once that is known */
    enum pfl_stack_work work;      /* these two may be set after the beginning */
    bool gives_signatures;

    struct pfl_stitcher *stitcher; /* NULL unless an event defers its chains */
    struct pfl_chain *calls;       /* NULL until a sample has branches for a stack */
    struct {
        uint32_t pid;
        struct pfl_space *space;
    } before_exec[64]; /* by the pid's remainder */
    struct pfl_members members;
    struct pfl_replayed shared; /* the sample that those members are of */
};

/*
 * Needs pfl_replay_end() after a failure too. The reader and the binaries stay the caller's. If the
 * file has the kernel's build id, the binaries get a kernel of that identity.
 */
int pfl_replay_begin(struct pfl_replay *replay, struct perflet_reader *reader,
                     struct pfl_binaries *binaries, struct perflet_error *error);
void pfl_replay_end(struct pfl_replay *replay);

/*
 * Returns 1 and the next record, or 0 at the end. A sample with the counts of a group comes once
 * for each member that has counted since the last one, and a deferred one when its chain is
 * complete.
 */
int pfl_replay_next(struct pfl_replay *replay, struct pfl_replayed *step,
                    struct perflet_error *error);

/* For the last step, if it has a signature. Returns 0 or -ENOMEM. */
int pfl_replay_find_stack(struct pfl_replay *replay, struct pfl_replayed *step);

/*
 * The space that a user address of the thread belongs to. Until the end of an exec, the kernel
 * still gives the addresses of the old program.
 */
static inline const struct pfl_space *
pfl_replay_space(const struct pfl_replay *replay, const struct pfl_thread *thread, uint64_t address)
{
    size_t slot = thread->pid % PFL_COUNT(replay->before_exec);
    bool is_old = thread->space->in_exec && replay->before_exec[slot].space &&
                  replay->before_exec[slot].pid == thread->pid &&
                  !pfl_space_find(thread->space, address);
    return is_old ? replay->before_exec[slot].space : thread->space;
}

#endif
