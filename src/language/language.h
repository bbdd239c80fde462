/*
 * Languages whose functions are read from a running process, which is never stopped or changed.
 * Each has a folder here, and a row in table.c. No other part of perflet knows any of them by name.
 *
 * 1. A binary holds its runtime if it exports the `symbol`.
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

#include "base/error.h"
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
    void *state, *shared; /* the language's own: for the process, and for its binary */
    uint32_t pid;
    uint32_t tid; /* of the current sample */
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
    const char *name;   /* as in "Python" */
    const char *symbol; /* that only its runtime exports */
    const char *advice; /* for users whose runtime is not read; such a language has no more */

    size_t shared_size, state_size; /* both start as zeros */

    /* After a failure of open or attach, stacks are native, and the error's message says why. */
    int (*open)(void *shared, const struct pfl_binary *binary, struct perflet_error *error);
    void (*close)(void *shared); /* optional */

    /* The process can be read. After -EAGAIN it is tried again at later samples. */
    int (*attach)(struct pfl_language_process *process, struct perflet_error *error);
    void (*detach)(struct pfl_language_process *process);

    /* A walk starts, perhaps not the sample's first. It has its registers and no entry. */
    void (*begin)(struct pfl_language_process *process, struct pfl_walker *walk);

    /*
     * The walk is at a frame, whose pc is the chain's last entry. Returns PFL_STEP_NO_RULE to leave
     * the step to the unwinder, which uses `walk->rule`; that may be changed. Or it moves
     * `walk->frame` to the caller itself, exactly, or says why it cannot.
     */
    enum pfl_step (*visit)(struct pfl_language_process *process, struct pfl_walker *walk);

    /*
     * Optional: whether the frame at a pc needs a visit to be named. The outer entries of a chain
     * may come from earlier samples, and then it ends at the first such frame.
     */
    bool (*needs_visit)(const struct pfl_language_process *process, uint64_t pc);

    /* Optional. The native chain is final, and the sample's stack copy can still be read. */
    void (*finish)(struct pfl_language_process *process, const struct perflet_record *record,
                   const struct pfl_chain *chain);

    /*
     * For reports, on any thread and machine: whether a native function, or a stub that this
     * language named, only serves to run the language. Such frames are hidden by default, in stacks
     * that have a frame of the language.
     */
    bool (*is_plumbing)(const struct perflet_frame *frame);
};

/* As a pfl_thread_reader's. The sampled thread may have ended, and so may the main one. */
static inline ssize_t pfl_language_read_ranges(const struct pfl_language_process *process,
                                               const struct pfl_read_range *ranges, size_t count,
                                               void *into)
{
    const struct pfl_thread_reader *reader = process->reader;
    ssize_t size = reader->read(reader->context, (pid_t)process->tid, ranges, count, into);
    return size == -ESRCH && process->tid != process->pid
               ? reader->read(reader->context, (pid_t)process->pid, ranges, count, into)
               : size;
}

/* Returns the bytes that it has read, which end where the process's memory does. */
static inline struct pfl_cursor pfl_language_read_up_to(const struct pfl_language_process *process,
                                                        uint64_t address, size_t size, void *into)
{
    ssize_t done =
        pfl_language_read_ranges(process, &(struct pfl_read_range){address, size}, 1, into);
    return pfl_cursor_over(into, (size_t)PFL_MAX(done, 0));
}

/* True if all of it was read. */
static inline bool pfl_language_read(const struct pfl_language_process *process, uint64_t address,
                                     size_t size, void *into)
{
    return pfl_language_read_ranges(process, &(struct pfl_read_range){address, size}, 1, into) ==
           (ssize_t)size;
}

/* 0 if it cannot be read. */
static inline uint64_t pfl_language_read_word(const struct pfl_language_process *process,
                                              uint64_t address)
{
    uint64_t word;
    return pfl_language_read(process, address, sizeof word, &word) ? word : 0;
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
