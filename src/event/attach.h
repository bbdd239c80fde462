/* Opens a set of events on a whole target, so that no thread or child is missed or counted twice.
 */
#ifndef PFL_EVENT_ATTACH_H
#define PFL_EVENT_ATTACH_H

#include "event/set.h"

/* `set` starts as all zeros, and needs freeing after a failure too. */
int pfl_set_open(struct perflet_events *set, const struct pfl_set_request *request,
                 struct perflet_error *error);

#endif
