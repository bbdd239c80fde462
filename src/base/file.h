/* Plain file access. Failures are negative errnos. */
#ifndef PFL_BASE_FILE_H
#define PFL_BASE_FILE_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/vector.h"

#include <sys/stat.h>

/* Appends a whole file to a growing buffer, followed by a zero byte that `size` leaves out. */
int pfl_file_read(const char *path, struct pfl_buffer *contents);

/* Reads a short file, such as a kernel setting, without the white space at its end. */
int pfl_file_read_line(const char *path, char *line, size_t capacity);

/* The number in a short file, or `fallback`. */
long pfl_file_read_number(const char *path, long fallback);

typedef PFL_VECTOR(const char *) pfl_file_names;

/*
 * Appends the entries of a directory that match a shell pattern, whatever their letter case, in
 * sorted order. Those that start with a dot are left out. The names live in `arena`.
 */
int pfl_file_list(const char *directory, const char *pattern, struct pfl_arena *arena,
                  pfl_file_names *names);

/* Opens a regular file for reading. A FIFO or a device gives -ENODEV, without being opened. */
int pfl_file_open_regular(const char *path, struct stat *status);

int pfl_file_write_at(int fd, const void *bytes, size_t size, uint64_t offset);

/* Closes `*fd` unless it is negative, and sets it to -1. */
void pfl_file_close(int *fd);

#endif
