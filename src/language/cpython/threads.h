/* Finds the PyThreadState of each sampled thread, and reads its frames after its samples. */
#ifndef PFL_LANGUAGE_CPYTHON_THREADS_H
#define PFL_LANGUAGE_CPYTHON_THREADS_H

#include "language/cpython/places.h"

struct pfl_python_thread {
    uint64_t state; /* or 0 */
    struct pfl_snapshot_plan plan;
    unsigned failures; /* in a row */
    uint64_t next_search, next_read, next_naming;
    uint64_t name_hash; /* of the name that it was last given */
};

/* Room for one read, which all processes of a binary share. */
struct pfl_python_reading {
    struct pfl_snapshot snapshot;
    struct pfl_python_frames frames;
    size_t state_place; /* where a thread state was last found */
};

/* The thread of the current sample, which is added if it is new. NULL without memory. */
struct pfl_python_thread *pfl_python_threads_get(struct pfl_map *threads, uint32_t tid);
void pfl_python_threads_free(struct pfl_map *threads);

/* True if `reading` has the thread's frames. `activation` is from its current sample. */
bool pfl_python_thread_read(struct pfl_python_thread *thread, struct pfl_python_codes *codes,
                            const struct pfl_python_activation *activation,
                            struct pfl_python_reading *reading);

#endif
