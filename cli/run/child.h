/* Waiting for a measurement to end: by its command, its target, a time limit or a signal. */
#ifndef CLI_RUN_CHILD_H
#define CLI_RUN_CHILD_H

#include "run/survivors.h"

#include <perflet/command.h>

#include <signal.h>
#include <sys/resource.h>

struct child {
    struct perflet_command *command; /* NULL if there is none */
    const char *name;
    const pid_t *attached; /* threads or processes; the wait ends too when all of them have */
    size_t attached_count;
    double deadline;  /* by cli_now(), or 0 */
    int interruption; /* the signal that asked perflet to stop, or 0 */

    bool is_over, was_ended; /* the second: perflet had to end the command */
    bool has_survivors;      /* the command ended by itself, and left processes running */
    struct survivors survivors;
    int signal_fd;
    sigset_t first_mask; /* these three as perflet got them, and as each command must */
    struct sigaction first_actions[3];
    struct rlimit first_descriptors;
};

/*
 * Forks the command, if `argv` has one, and from then on takes SIGINT, SIGTERM and SIGHUP.
 * Returns 0 or a negative errno.
 */
int child_open(struct child *child, char **argv, struct perflet_error *error);

/*
 * Says why measuring could not start, unless `error` is NULL. Closes the child, and returns the
 * exit status.
 */
int child_fail(struct child *child, bool was_started, const struct perflet_error *error);

/*
 * Returns true when the measurement is over, and false at the time `until` (0: never) or when
 * `other_fd` is readable. The command gets a signal too, and a moment to end.
 */
bool child_wait(struct child *child, int other_fd, double until);

/* Waits for the command's end, says if that was abnormal or early, and returns its exit status. */
int child_close(struct child *child);

#endif
