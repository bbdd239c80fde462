/* What the sampler and the recorder need of a command, beyond the public functions. */
#ifndef PFL_EVENT_COMMAND_H
#define PFL_EVENT_COMMAND_H

#include <perflet/command.h>

/*
 * Before the start, sets a variable in the child's environment. Those of one command may take
 * 16 KiB together; beyond that it fails with -E2BIG.
 */
int pfl_command_setenv(struct perflet_command *command, const char *name, const char *value,
                       struct perflet_error *error);

/* Stores the path of the file that the child runs. False if PATH has none. */
bool pfl_command_path(const struct perflet_command *command, char *path, size_t capacity);

/*
 * Nanoseconds of CPU time that the child used, with the descendants that it waited for. It is 0
 * until perflet_command_wait() has seen its end. Any thread may ask.
 */
uint64_t pfl_command_cpu_time(const struct perflet_command *command);

#endif
