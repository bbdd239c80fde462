/* Work whose true counts, addresses and stacks are known, for doctor's self-test. */
#ifndef CLI_INSPECT_DOCTOR_WORKLOADS_H
#define CLI_INSPECT_DOCTOR_WORKLOADS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__) || defined(__i386__) || defined(__aarch64__) || defined(__arm__)
#define WORKLOAD_LOOP_IS_KNOWN true
#else
#define WORKLOAD_LOOP_IS_KNOWN false
#endif

enum {
    WORKLOAD_DEPTH = 12,
};

/* Of the calling thread. */
double workload_cpu_seconds(void);

/*
 * Loops for about so much CPU time, and returns how many rounds that was. If the loop is known,
 * each has two instructions, of which one is a branch.
 */
uint64_t workload_loop(double seconds);

/* Writes to so many new pages. False if there is no memory for them. */
bool workload_touch_pages(size_t count);

/* Runs a long loop with a single branch, and returns its address; or 0 on other than x86-64. */
uintptr_t workload_lone_branch(double seconds);

/* The return addresses of a stack, innermost first. */
struct workload_trail {
    uintptr_t returns[WORKLOAD_DEPTH];
};

/* Works under two stacks in turn: three times as long under the first. */
void workload_two_stacks(double seconds, struct workload_trail trails[2]);

#endif
