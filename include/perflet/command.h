/* A child process that waits before its exec, so that events see its first instruction. */
#ifndef PERFLET_COMMAND_H
#define PERFLET_COMMAND_H

#include <perflet/base.h>

#include <sys/types.h>

struct perflet_command;

/*
 * Forks a child that will run `argv` (NULL-terminated, searched in PATH) once it is started.
 * The child inherits the caller's signal mask, limits and environment as they are now.
 */
PERFLET_API int perflet_command_open(char *const argv[], struct perflet_command **command,
                                     struct perflet_error *error);

/* Discards a child that was never started. One that runs is left running. */
PERFLET_API void perflet_command_close(struct perflet_command *command);

PERFLET_API pid_t perflet_command_pid(const struct perflet_command *command);

/* Lets the child exec. Fails with the errno of the exec, such as -ENOENT. */
PERFLET_API int perflet_command_start(struct perflet_command *command, struct perflet_error *error);

/*
 * Waits up to `timeout_ms` (-1: without limit) for the child to end. Returns 1 and stores a status
 * for the macros of <sys/wait.h> once it has, as often as it is asked, and 0 while it runs.
 * `status` may be NULL.
 */
PERFLET_API int perflet_command_wait(struct perflet_command *command, int timeout_ms, int *status,
                                     struct perflet_error *error);

#endif
