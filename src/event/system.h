/* What this machine and this process allow. */
#ifndef PFL_EVENT_SYSTEM_H
#define PFL_EVENT_SYSTEM_H

#include "base/abi.h"
#include "base/vector.h"

#include <perflet/event.h>

typedef PFL_VECTOR(int) pfl_cpus;

/* The system call itself: a close-on-exec descriptor, or a negative errno. */
int pfl_event_open(const union pfl_attr *attr, pid_t pid, int cpu, int group_fd,
                   unsigned long flags);

/* The most modest event that there is: it counts nothing, in this thread's user space. */
union pfl_attr pfl_event_modest(void);

/* Opens an event for this thread and closes it again. Returns 0 or a negative errno. */
int pfl_event_probe(const union pfl_attr *attr);

/* The value of kernel.perf_event_NAME, or `fallback`. */
long pfl_system_setting(const char *name, long fallback);

/* Whether kernel.perf_event_paranoid does not apply to this process. */
bool pfl_system_is_privileged(void);

/* Appends the CPUs of a list such as "0-3,8". */
int pfl_cpus_parse(const char *text, pfl_cpus *cpus, struct perflet_error *error);
int pfl_cpus_online(pfl_cpus *cpus, struct perflet_error *error);

#endif
