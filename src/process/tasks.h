/* Threads and their address spaces, as they are at the current point of a record stream. */
#ifndef PFL_PROCESS_TASKS_H
#define PFL_PROCESS_TASKS_H

#include "process/space.h"

enum {
    PFL_COMM_SIZE = 16,
    /* A thread can be sampled just after its EXIT record, so this many are kept for a while. */
    PFL_EXITED_KEPT = 256,
};

struct pfl_thread {
    uint32_t pid, tid;
    char comm[PFL_COMM_SIZE]; /* padded with zeros */
    struct pfl_space *space;
    uint64_t exit_number; /* 0 while it lives */
};

/* Starts as all zeros but for `binaries`. */
struct pfl_tasks {
    struct pfl_binaries *binaries;
    struct pfl_map threads; /* by tid */
    uint32_t exited[PFL_EXITED_KEPT];
    uint64_t exits, versions;
};

void pfl_tasks_free(struct pfl_tasks *tasks);

/* Follows a record that changes threads or mappings, and ignores others. 0 or -ENOMEM. */
int pfl_tasks_apply(struct pfl_tasks *tasks, const struct perflet_record *record);

/* For a file's samples, in order: brings the thread's JIT code up to `time`. 0 or -ENOMEM. */
int pfl_tasks_advance(struct pfl_tasks *tasks, const struct pfl_thread *thread, uint64_t time);

/* The thread if a record has told of it, or NULL. */
struct pfl_thread *pfl_tasks_find(const struct pfl_tasks *tasks, uint32_t pid, uint32_t tid);

/* The thread, made up if no record told of it. NULL without memory. */
struct pfl_thread *pfl_tasks_thread(struct pfl_tasks *tasks, uint32_t pid, uint32_t tid);

#endif
