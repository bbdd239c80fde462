/* The child processes of a process, as /proc shows them. */
#ifndef PFL_EVENT_CHILDREN_H
#define PFL_EVENT_CHILDREN_H

#include "event/system.h"

/* Appends the children of all its threads; none if it is gone. Returns 0 or -ENOMEM. */
int pfl_children_list(pid_t pid, pfl_ids *children);

/* Whether it has, or may have, a child that is not among `known`. */
bool pfl_children_have_grown(pid_t pid, const pfl_ids *known);

/* False for one that has ended, also if its parent has not yet waited for it. */
bool pfl_children_is_running(pid_t child);

#endif
