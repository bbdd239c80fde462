/*
 * Time off the CPU. SWITCH records give each wait its length, and tell blocked from preempted. Its
 * stack is a sample taken at the switch. Those are rationed, and a user who may not sample the
 * kernel gets none; then the threads that are blocked are looked at about once a millisecond.
 */
#ifndef PFL_DERIVED_WAITS_H
#define PFL_DERIVED_WAITS_H

#include "derived/derived.h"

extern const struct pfl_derived_event pfl_off_cpu_event;

/* For the event waker. `host` is the derivation of this one. */
void pfl_waits_add_wakers(struct pfl_derivation *host, struct pfl_derivation *waker);

/* Counts a sample of a waker, and tells whether thread `tid` still lacks one. */
bool pfl_waits_want_waker(struct pfl_derivation *host, uint32_t tid, uint64_t time);

/* Returns 0 or -ENOMEM. */
int pfl_waits_take_waker(struct pfl_derivation *host, uint32_t tid,
                         const struct pfl_sample *sample);

#endif
