/*
 * Threads that are born while events are being opened or switched. A clone() first copies the
 * events of its caller as they are then, and only later shows the new thread. Nothing here
 * allocates, since events may be switched from a signal handler.
 */
#ifndef PFL_EVENT_BIRTHS_H
#define PFL_EVENT_BIRTHS_H

#include "event/target.h"

/* Whether the process may have a thread now that it did not have when its places were found. */
bool pfl_births_happened(const struct pfl_places *places, const struct pfl_root *root);

struct pfl_census {
    uint64_t threads, digest; /* of their ids */
};

/*
 * Returns when the copies of events that threads of the roots were making are complete. In a tree,
 * that includes the descendants that were born since the events were opened.
 */
struct pfl_census pfl_births_await_copies(const struct pfl_places *places);

/* Returns when the threads that the process was making can be seen, or after some milliseconds. */
void pfl_births_await_threads(pid_t pid);

/* The same for the child processes that it was making. */
void pfl_births_await_children(pid_t pid);

#endif
