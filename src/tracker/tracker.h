/*
 * The only code that follows processes: their threads, address spaces and binaries, as they are at
 * the current point of a stream of records. Failures are -ENOMEM.
 */
#ifndef PFL_TRACKER_TRACKER_H
#define PFL_TRACKER_TRACKER_H

#include "binary/kallsyms.h"
#include "ring/sampler.h"
#include "tracker/command_lines.h"
#include "tracker/space.h"

enum {
    PFL_COMM_SIZE = 16,
    /* A thread can be sampled just after its EXIT record, so this many are kept for a while. */
    PFL_EXITED_KEPT = 256,
};

struct pfl_thread {
    uint32_t pid, tid;
    char comm[PFL_COMM_SIZE]; /* padded with zeros */
    struct pfl_space *space;
    uint64_t exit_number;    /* 0 while it lives */
    uint64_t confirmed_gaps; /* the tracker's `gaps` when its name was last known to be right */
};

/* Starts as all zeros but for the first group. */
struct pfl_tracker {
    bool is_live; /* the processes are running: their files are opened before they can vanish */
    bool reads_command_lines;
    bool forgets_command_lines; /* when their processes end; the table below stays empty */
    bool trusts_mappings; /* as in perflet's own files, whose recorder has found any moved code */

    struct pfl_binaries binaries;
    struct pfl_kernel kernel;
    struct pfl_kernel_code kernel_code;
    struct pfl_command_lines command_lines;
    struct pfl_map threads; /* by tid */
    uint32_t exited[PFL_EXITED_KEPT];
    uint64_t exits, versions;
    uint64_t gaps; /* times that records were lost, after which all that it knows may be stale */
};

/* Whether a record tells that others are missing. */
static inline bool pfl_record_is_gap(const struct perflet_record *record)
{
    return record->type == PERF_RECORD_LOST || record->type == PFL_RECORD_GAP;
}

static inline bool pfl_record_is_exec(const struct perflet_record *record)
{
    return record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC);
}

void pfl_tracker_free(struct pfl_tracker *tracker);

/*
 * Follows a record that changes threads or mappings, and ignores others. A live tracker adds the
 * build id to a mapping that lacks it. One of moved code becomes that of its file.
 */
int pfl_tracker_apply(struct pfl_tracker *tracker, struct perflet_record *record);

/* Takes note that a thread was sampled, once its stack is found. */
int pfl_tracker_note_sample(struct pfl_tracker *tracker, const struct pfl_thread *thread,
                            const struct perflet_record *sample);

/* Gives its build id to a binary that was mapped without one. */
int pfl_tracker_identify(struct pfl_tracker *tracker, const char *path,
                         struct perflet_bytes build_id);

/* The thread if a record has told of it, or NULL. */
struct pfl_thread *pfl_tracker_find(const struct pfl_tracker *tracker, uint32_t pid, uint32_t tid);

/* The thread, made up if no record told of it. NULL without memory. */
struct pfl_thread *pfl_tracker_thread(struct pfl_tracker *tracker, uint32_t pid, uint32_t tid);

/* Each thread in turn, and then NULL. `*position` starts as 0. */
struct pfl_thread *pfl_tracker_next(const struct pfl_tracker *tracker, size_t *position);

#endif
