/*
 * Time off the CPU. SWITCH records give each wait its length and its kind. Its stack is a sample
 * taken at the switch; or, for a user who may not sample the kernel, what the live thread shows if
 * it is blocked, and its last sample if it is preempted.
 */
#ifndef PFL_RECORDER_WAITS_H
#define PFL_RECORDER_WAITS_H

#include "process/tasks.h"
#include "unwind/unwinder.h"

/* `sample` has who, when, how long and the chain. Returns 0 or a negative errno. */
typedef int pfl_wait_handler(void *context, struct perflet_record *sample,
                             struct pfl_status status);

/* Starts as all zeros but for the first four. Failures are the handler's, or -ENOMEM. */
struct pfl_waits {
    pfl_wait_handler *handle;
    void *context;
    struct pfl_tasks *tasks;
    struct pfl_unwinder *unwinder;

    struct pfl_map threads;      /* by tid */
    PFL_VECTOR(uint32_t) unread; /* threads that blocked without a sample */
    uint64_t last_report;
};

void pfl_waits_free(struct pfl_waits *waits);

/* Takes a thread to have been blocked since `time`, until its records show otherwise. */
int pfl_waits_adopt(struct pfl_waits *waits, uint32_t pid, uint32_t tid, uint64_t time);

/* Takes a sample's stack. `is_at_switch` if its thread is leaving the CPU. */
int pfl_waits_note_sample(struct pfl_waits *waits, const struct perflet_record *sample,
                          const struct pfl_chain *chain, bool is_at_switch);

/* Takes any other record. */
int pfl_waits_note(struct pfl_waits *waits, const struct perflet_record *record);

/*
 * All records up to `time` have been taken. Reads the stacks that are lacking; and once a second,
 * or if this `is_last`, reports the waits that go on.
 */
int pfl_waits_end_round(struct pfl_waits *waits, uint64_t time, bool is_last);

#endif
