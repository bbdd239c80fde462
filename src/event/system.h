/* What this machine and this process allow. */
#ifndef PFL_EVENT_SYSTEM_H
#define PFL_EVENT_SYSTEM_H

#include "base/abi.h"
#include "base/vector.h"

#include <perflet/event.h>

typedef PFL_VECTOR(int) pfl_cpus;
typedef PFL_VECTOR(pid_t) pfl_ids;

/* The system call itself: a close-on-exec descriptor, or a negative errno. */
int pfl_event_open(const union perflet_attr *attr, pid_t pid, int cpu, int group_fd,
                   unsigned long flags);

/* The most modest event that there is: it counts nothing, in this thread's user space. */
union perflet_attr pfl_event_modest(void);

/* Opens an event for this thread and closes it again. Returns 0 or a negative errno. */
int pfl_event_probe(const union perflet_attr *attr);

/*
 * Judges the result of opening an event that could be done without. Half of the descriptors stay
 * for the caller, and a thread that has ended needs none.
 */
bool pfl_event_is_affordable(int fd);

/* The value of kernel.perf_event_NAME, or `fallback`. */
long pfl_system_setting(const char *name, long fallback);

/* Whether kernel.perf_event_paranoid does not apply to this process. */
bool pfl_system_is_privileged(void);

/* Appends the threads of a process, or for 0 all processes, in rising order. 0 or -errno. */
int pfl_system_threads(pid_t pid, pfl_ids *ids);

bool pfl_cpus_have(const pfl_cpus *cpus, int cpu);

/* Appends the CPUs of a list such as "0-3,8". */
int pfl_cpus_parse(const char *text, pfl_cpus *cpus, struct perflet_error *error);
int pfl_cpus_online(pfl_cpus *cpus, struct perflet_error *error);

/* Nanoseconds that these CPUs have been idle since boot, in steps of a clock tick; 0 if unknown. */
uint64_t pfl_cpus_idle_time(const pfl_cpus *cpus);

#endif
