/*
 * Recognises the entry function of a fiber or coroutine. Most libraries jump to it on a new stack,
 * with a placeholder for its return address: zero, a marker, or a function that reports the return.
 */
#ifndef PFL_UNWIND_FIBER_H
#define PFL_UNWIND_FIBER_H

#include "unwind/walker.h"

/* Whether `callee` is such a function. The step from it has found something that no call pushed. */
bool pfl_fiber_is_entry(const struct pfl_walker *walk, const struct pfl_callee *callee);

#endif
