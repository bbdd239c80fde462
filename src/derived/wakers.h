/*
 * Who ended each wait. The tracepoint sched_waking gives the stack of a thread that wakes another.
 * The event off-cpu, which must be opened just before this one, makes the samples of both.
 */
#ifndef PFL_DERIVED_WAKERS_H
#define PFL_DERIVED_WAKERS_H

#include "derived/derived.h"

extern const struct pfl_derived_event pfl_waker_event;

#endif
