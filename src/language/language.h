/*
 * Languages whose functions are read from a running process, which is never stopped or changed.
 * Each has a folder here, and a row in table.c. No other part of perflet knows any of them by name.
 *
 * 1. recognise: it is shown each binary once, and tells whether that holds its runtime.
 * 2. open: at the first sample of any process with such a binary, it learns what all of them share.
 * 3. attach: at the first sample of each process, forked ones too, it makes its state for that.
 * 4. begin, visit and finish follow the unwinder through each sample. They put the language's
 *    frames among the native ones through the `splice`.
 *
 * All these calls come from the thread that empties the rings, so they must be quick. The process
 * has run on since its sample, and may have ended. Its memory is untrusted input.
 */
#ifndef PFL_LANGUAGE_LANGUAGE_H
#define PFL_LANGUAGE_LANGUAGE_H

#include "language/frame_table.h"
#include "language/list_copier.h"
#include "language/splice.h"
#include "tracker/tracker.h"
#include "unwind/walker.h"

/* Names that languages have for threads, until the pipeline makes records of them. */
struct pfl_thread_names {
    struct pfl_thread_name {
        uint32_t pid, tid;
        char name[PFL_COMM_SIZE];
    } * items;
    size_t count, capacity;
};

/* One language in one process. */
struct pfl_language_process {
    void *state;  /* the language's own, from attach() */
    void *shared; /* likewise, from open() */
    uint32_t pid;
    uint32_t
        tid; /* of the current sample; reads go through it, since the main thread may be gone */
    const struct pfl_space *space;
    const struct pfl_binary *binary; /* the one that was recognised; it has an image */
    uint64_t bias;                   /* an address in that image plus this is one in the process */
    const struct pfl_thread_reader *reader;
    struct pfl_frame_table *frames;
    struct pfl_splice *splice;
    struct pfl_notices *notices;
    struct pfl_thread_names *thread_names;
    struct pfl_list_copier *copier;
    bool needs_prompt_reads; /* set during a sample, it has the next ones taken as they come */
};

struct pfl_language {
    const char *name; /* as in "Python" */

    /* It sees every binary of every process, so it only looks up an export or the file's name. */
    bool (*recognise)(const struct pfl_binary *binary);

    /*
     * NULL for a runtime that is not read, whose users get `advice`. A failure leaves native
     * stacks, and must come with a notice that says why and what would help.
     */
    int (*open)(const struct pfl_binary *binary, struct pfl_notices *notices, void **shared);
    void (*close)(void *shared);
    const char *advice;

    /* Sets `state`. After -EAGAIN it is tried at later samples; other failures are as for open. */
    int (*attach)(struct pfl_language_process *process);
    void (*detach)(struct pfl_language_process *process);

    /* Optional. A walk starts, perhaps not the sample's first; it has its registers and no entry.
     */
    void (*begin)(struct pfl_language_process *process, struct pfl_walker *walk);

    /*
     * The walk is at a frame, whose pc is the chain's last entry. Returns PFL_STEP_NO_RULE to leave
     * the step to the unwinder, which uses `walk->rule`; that may be changed. Or it moves
     * `walk->frame` to the caller itself, exactly, or says why it cannot.
     */
    enum pfl_step (*visit)(struct pfl_language_process *process, struct pfl_walker *walk);

    /*
     * Optional. The native chain is final; the sample's stack copy can still be read. Outer entries
     * may come from earlier samples or from the kernel's chain, and so not have been visited.
     */
    void (*finish)(struct pfl_language_process *process, const struct perflet_record *record,
                   const struct pfl_chain *chain);

    /*
     * For reports, on any thread and machine: whether a native function, or a stub that this
     * language named, only serves to run the language. Such frames are hidden by default, in stacks
     * that have a frame of the language.
     */
    bool (*is_plumbing)(const struct perflet_frame *frame);
};

/* True if all of it was read. */
static inline bool pfl_language_read(const struct pfl_language_process *process, uint64_t address,
                                     size_t size, void *into)
{
    return pfl_thread_read(process->reader, (pid_t)process->tid, address, size, into) ==
           (ssize_t)size;
}

/*
 * The address that stands for a function at a line, in every process and for the whole recording.
 * It copies `function`, `file`, `line`, `signature` and `declaration`. The look-up hashes them, so
 * callers keep the address. Never 0: without room it is that of a frame which says so.
 */
static inline uint64_t pfl_language_frame(struct pfl_language_process *process,
                                          const struct perflet_frame *frame)
{
    return pfl_frame_table_add(process->frames, frame);
}

/* Renames the sampled thread, from this sample on. A long name is cut between characters. */
static inline void pfl_language_name_thread(struct pfl_language_process *process, const char *name)
{
    struct pfl_thread_name renaming = {.pid = process->pid, .tid = process->tid};
    size_t length = strnlen(name, sizeof renaming.name - 1);
    while (length && (name[length] & 0xc0) == 0x80)
        length--;
    memcpy(renaming.name, name, length);
    (void)pfl_vector_push(process->thread_names, renaming);
}

#endif
