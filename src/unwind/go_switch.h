/*
 * Follows Go's switches between a goroutine's stack and the thread's system stack, on x86-64: into
 * C and back (asmcgocall, cgocallback), into the runtime (systemstack, morestack), and into the
 * vdso. All but morestack leave the frame pointer pointing into the stack that they came from.
 */
#ifndef PFL_UNWIND_GO_SWITCH_H
#define PFL_UNWIND_GO_SWITCH_H

#include "unwind/walker.h"

/* Replaces a PFL_RULE_GO_* rule of the current frame with an ordinary one, where one will do. */
void pfl_go_switch_simplify(struct pfl_walker *walk);

/* The step for the rest: functions that have no frame of their own, as until Go 1.20. */
enum pfl_step pfl_go_switch_step(struct pfl_walker *walk);

/* Appends the function that needs a larger stack, and steps to its caller. */
enum pfl_step pfl_go_switch_step_from_morestack(struct pfl_walker *walk);

#endif
