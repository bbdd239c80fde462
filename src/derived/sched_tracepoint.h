/* Finds the scheduler's tracepoints, even where tracefs is not mounted. */
#ifndef PFL_DERIVED_SCHED_TRACEPOINT_H
#define PFL_DERIVED_SCHED_TRACEPOINT_H

#include <stdbool.h>
#include <stdint.h>

enum {
    PFL_COMMON_PID_OFFSET = 4, /* in every payload: the id of the thread that was running */
};

struct pfl_sched_tracepoint {
    unsigned long id;
    unsigned long pid_offset; /* of the field `pid` in its payload, or 0 */
};

/* Returns 0; -EACCES if this process may not sample payloads; or why tracefs cannot be read. */
int pfl_sched_tracepoint_find(const char *name, struct pfl_sched_tracepoint *found);

/* Payloads have the ids of the first pid namespace, and samples those of this process's. */
bool pfl_sched_ids_differ(void);

#endif
