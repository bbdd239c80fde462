/* What a thread waits for, going by the system call that it is blocked in. */
#ifndef PFL_UNWIND_SYSTEM_CALL_H
#define PFL_UNWIND_SYSTEM_CALL_H

#include "perfdata/status.h"

/* As /proc/PID/syscall has it. The number is one of this program's architecture. */
struct pfl_system_call {
    long number; /* -1 if the thread entered the kernel by a fault */
    uint64_t first_argument, second_argument;
};

enum pfl_wait_kind pfl_system_call_kind(uint32_t tid, const struct pfl_system_call *call);

#endif
