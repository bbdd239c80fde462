/* Keeps a command away from the terminal while perflet draws on it, and shows its output later. */
#ifndef CLI_TOP_OUTPUT_CAPTURE_H
#define CLI_TOP_OUTPUT_CAPTURE_H

#include "run/child.h"

/*
 * Like child_open(). Where the command would have the terminal, it reads nothing and writes to
 * `*output_fd`.
 */
int output_capture_open(struct child *child, char **argv, int *output_fd,
                        struct perflet_error *error);

/* Gives back the memory of all but the end of the output. */
void output_capture_trim(int output_fd);

/* Writes that end to stdout, and closes the descriptor, which may be -1. */
void output_capture_close(int output_fd);

#endif
