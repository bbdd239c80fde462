/* A file's records in order, with the processes kept up to date and each sample's stack found. */
#ifndef PFL_PROFILE_REPLAY_H
#define PFL_PROFILE_REPLAY_H

#include "perfdata/reader.h"
#include "process/tasks.h"
#include "unwind/unwinder.h"

struct pfl_replay {
    struct perflet_reader *reader;
    struct pfl_tasks tasks;
    struct pfl_unwinder *unwinder; /* for samples that were not unwound when they were recorded */
    uint64_t kernel_text;          /* where the recorded kernel was, once that is known */
};

/* All but `record` is for samples only. It lasts until the next step. */
struct pfl_replayed {
    const struct perflet_record *record;
    const struct pfl_thread *thread;
    struct perflet_callchain chain; /* as docs/format.md describes it */
    struct pfl_status status;
    uint64_t period;
};

/* Needs pfl_replay_end() after a failure too. The reader and the binaries stay the caller's. */
int pfl_replay_begin(struct pfl_replay *replay, struct perflet_reader *reader,
                     struct pfl_binaries *binaries, struct perflet_error *error);
void pfl_replay_end(struct pfl_replay *replay);

/* Returns 1 and the next record, or 0 at the end. */
int pfl_replay_next(struct pfl_replay *replay, struct pfl_replayed *step,
                    struct perflet_error *error);

#endif
