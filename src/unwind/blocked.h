/* Unwinds a thread that is blocked in the kernel, from /proc and without stopping it. */
#ifndef PFL_UNWIND_BLOCKED_H
#define PFL_UNWIND_BLOCKED_H

#include "unwind/unwinder.h"

/*
 * The result lasts until the unwinder's next use. It has no entries if the thread is running, is
 * gone or cannot be read. The caller must check that the thread stayed blocked up to `read_at`.
 */
const struct pfl_chain *pfl_unwind_blocked(struct pfl_unwinder *unwinder, uint32_t pid,
                                           uint32_t tid, struct pfl_space *space,
                                           uint64_t *read_at);

#endif
