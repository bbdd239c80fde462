/*
 * Samples of precise events (Intel's PEBS, AMD's IBS). The sampled address is that of the event,
 * but the stack pointer, the stack and the kernel's chain are from the interrupt some instructions
 * later. In between, the thread may have called a function or returned from one.
 */
#ifndef PFL_UNWIND_SKID_H
#define PFL_UNWIND_SKID_H

#include "unwind/unwinder.h"

bool pfl_skid_is_possible(const struct perf_event_attr *attr, const struct perflet_record *record);

/*
 * Like pfl_walk(), for such a sample from user space. It gives the stack of the interrupt if the
 * kernel's chain has its address, and else that of the event.
 */
void pfl_skid_walk(struct pfl_unwinder *unwinder, const struct perflet_record *record,
                   struct perflet_callchain by_kernel, const struct pfl_space *space);

/* Turns the unwinder's chain from the stack of the interrupt into that of the address `ip`. */
void pfl_skid_move_leaf(struct pfl_unwinder *unwinder, uint64_t ip, const struct pfl_space *space);

#endif
