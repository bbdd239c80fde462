/* Starts and stops open events, also in threads that are being born. It does not allocate. */
#ifndef PFL_EVENT_SWITCHING_H
#define PFL_EVENT_SWITCHING_H

#include "event/set.h"

#define PFL_SET_LEADERS (PERFLET_ALL_EVENTS - 1)

/* `which` is an index, PERFLET_ALL_EVENTS or PFL_SET_LEADERS. Returns 0 or a negative errno. */
int pfl_set_switch(const struct perflet_events *set, bool on, size_t which);

#endif
