/* Parts of a machine that some tests need. Nothing here is seen outside the test's own process. */
#ifndef TESTS_SUPPORT_MACHINE_H
#define TESTS_SUPPORT_MACHINE_H

#include "test.h"

#include <sched.h>

/* Makes tracepoints available, if need be by mounting tracefs in a mount namespace of our own. */
bool has_tracepoints(void);
#define need_tracepoints() \
    skip_unless(has_tracepoints(), "tracefs is not readable, and cannot be mounted")

/* Runs two shell lines in a mount namespace of their own; skips the test if the first fails there.
 */
struct process run_after_mounting(const char *mounting, const char *line, const char *argument);

/* Whether a process of that user may read the memory of its child, or else of its sibling. */
bool may_read_process(bool as_user, bool is_sibling);

bool has_watchpoints(void);
#define need_watchpoints() skip_unless(has_watchpoints(), "there are no hardware watchpoints")

#define need_root() skip_unless(geteuid() == 0 && may(MAY_SAMPLE_KERNEL), "it needs root")

/* The name of a watchpoint on writes to a variable. */
#define WRITES_TO(variable) format("mem:%p/%zu:w:u", (void *)&(variable), sizeof(variable))

/* A watchpoint on the variable that the program "exact" writes 8,000 times. */
const char *writes_in_exact(void);

/* Lets the calling thread run only on the nth of the CPUs that it first had, counting round. */
void move_to_cpu(unsigned nth);
void move_to_any_cpu(void);

#endif
