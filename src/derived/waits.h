/*
 * Time off the CPU. SWITCH records give each wait its length and its kind. Its stack is a sample
 * taken at the switch; or, for a user who may not sample the kernel, what the live thread shows if
 * it is blocked, and its last sample if it is preempted.
 */
#ifndef PFL_DERIVED_WAITS_H
#define PFL_DERIVED_WAITS_H

#include "derived/derived.h"

extern const struct pfl_derived_event pfl_off_cpu_event;

#endif
