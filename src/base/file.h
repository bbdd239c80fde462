/* Plain file access. Failures are negative errnos. */
#ifndef PFL_BASE_FILE_H
#define PFL_BASE_FILE_H

#include "base/buffer.h"

#include <sys/stat.h>

/* Appends a whole file to a growing buffer, followed by a zero byte that `size` leaves out. */
int pfl_file_read(const char *path, struct pfl_buffer *contents);

/* Reads a short file, such as a kernel setting, without the white space at its end. */
int pfl_file_read_line(const char *path, char *line, size_t capacity);

/* The number in a short file, or `fallback`. */
long pfl_file_read_number(const char *path, long fallback);

/* Opens a regular file for reading. A FIFO or a device gives -ENODEV, without being opened. */
int pfl_file_open_regular(const char *path, struct stat *status);

int pfl_file_write_at(int fd, const void *bytes, size_t size, uint64_t offset);

/* Closes `*fd` unless it is negative, and sets it to -1. */
void pfl_file_close(int *fd);

#endif
