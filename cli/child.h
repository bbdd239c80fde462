/* Looking after the command that is measured: its end, and the signals meant for it. */
#ifndef PERFLET_CLI_CHILD_H
#define PERFLET_CLI_CHILD_H

#include <perflet/command.h>

struct child {
    struct perflet_command *command;
    const char *name;
    int signal_fd;
    int interruption; /* the signal that asked perflet to stop, or 0 */
};

/* Forks the command, and from then on takes SIGINT, SIGTERM and SIGHUP. Returns 0 or -errno. */
int child_open(struct child *child, char **argv, struct perflet_error *error);

/* Says why the command could not be started, and returns the exit status for that. */
int child_fail(const struct child *child, const struct perflet_error *error);

/*
 * Returns when the command has ended or `other_fd` is readable. After a signal, which the command
 * gets too, it returns within a moment in any case.
 */
void child_wait(struct child *child, int other_fd);

/* Waits for the command's end, says if that was abnormal, and returns its exit status. */
int child_close(struct child *child);

#endif
