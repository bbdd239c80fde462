/*
 * A running thread's memory, read in blocks. Those that the last snapshot of the thread needed are
 * read with one call, which leaves the thread little time to change them in between.
 */
#ifndef PFL_LANGUAGE_CPYTHON_SNAPSHOT_H
#define PFL_LANGUAGE_CPYTHON_SNAPSHOT_H

#include "language/language.h"

enum {
    PFL_SNAPSHOT_BLOCK = 2048,
    PFL_SNAPSHOT_BLOCKS = 128,
};

/* The blocks that a snapshot used, in order. All zeros is none. */
struct pfl_snapshot_plan {
    size_t count;
    struct pfl_read_range blocks[PFL_MOST_READ_RANGES];
};

struct pfl_snapshot {
    const struct pfl_language_process *process;
    struct pfl_snapshot_plan *plan;
    size_t count;
    uint64_t addresses[PFL_SNAPSHOT_BLOCKS];
    bool is_used[PFL_SNAPSHOT_BLOCKS];
    uint8_t blocks[PFL_SNAPSHOT_BLOCKS][PFL_SNAPSHOT_BLOCK];
};

/* Reads what the plan has, and then keeps the plan up to date. */
void pfl_snapshot_take(struct pfl_snapshot *snapshot, const struct pfl_language_process *process,
                       struct pfl_snapshot_plan *plan);

/* Blocks that it lacks are read now. False if that fails, or there is no more room. */
bool pfl_snapshot_read(struct pfl_snapshot *snapshot, uint64_t address, size_t size, void *into);

#endif
