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

/*
 * Since 0.2. Before the start, sets a variable in the child's environment. Those of one command may
 * take 16 KiB together; beyond that it fails with -E2BIG.
 */
PERFLET_API int perflet_command_setenv(struct perflet_command *command, const char *name,
                                       const char *value, struct perflet_error *error);

/* Since 0.2. Stores the path of the file that the child runs. False if PATH has none. */
PERFLET_API bool perflet_command_path(const struct perflet_command *command, char *path,
                                      size_t capacity);

/* Lets the child exec. Fails with the errno of the exec, such as -ENOENT. */
PERFLET_API int perflet_command_start(struct perflet_command *command, struct perflet_error *error);

/*
 * Waits up to `timeout_ms` (-1: without limit) for the child to end. Returns 1 and stores a status
 * for the macros of <sys/wait.h> once it has, as often as it is asked, and 0 while it runs.
 * `status` may be NULL.
 */
PERFLET_API int perflet_command_wait(struct perflet_command *command, int timeout_ms, int *status,
                                     struct perflet_error *error);

/*
 * Nanoseconds of CPU time that the child used, with the descendants that it waited for. It is 0
 * until perflet_command_wait() has seen its end. Any thread may ask.
 */
PERFLET_API uint64_t perflet_command_cpu_time(const struct perflet_command *command);

#endif
