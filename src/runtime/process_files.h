/* Opens the files in which a process names its code, if they can be trusted to be its own. */
#ifndef PFL_RUNTIME_PROCESS_FILES_H
#define PFL_RUNTIME_PROCESS_FILES_H

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/notices.h"

#include <sys/types.h>

struct pfl_process_files {
    uint32_t pid;
    uint64_t born;    /* the time of the fork or exec that began its address space, or 0 */
    const char *root; /* the directory that stands for the recorded machine's /, or "" */
    struct pfl_notices notices;

    /* What a look at the live process showed. */
    bool was_seen;
    uint32_t inner_pid; /* in its own namespace */
    uid_t owner;
    time_t oldest; /* a file that was last written before this is of another process */
    int tmp_fd;    /* its /tmp if that is not ours, or negative */
    int held_fd;   /* a file that a runtime keeps open in case it is deleted, or negative */
};

/* Takes that look. */
void pfl_process_files_meet(struct pfl_process_files *process);

/* When the process with this pid began, or 0 if there is none. */
time_t pfl_process_start_time(uint32_t pid);

/* Returns the descriptor that `path` is relative to, for a file in the process's /tmp. */
int pfl_process_files_in_tmp(const struct pfl_process_files *process, const char *name, char *path,
                             size_t capacity);

/* How much of a file that grows has been read. All zeros is the state before the first read. */
struct pfl_file_progress {
    uint64_t offset;
    uint8_t last_bytes[32]; /* before that offset, to notice a file that was written anew */
};

/*
 * Reads what follows `progress` in the held file, or else in the one at `path`, and gives it to
 * `parse`, which returns how many bytes it has used, or -ENOMEM. Returns 1; 0 if there is no such
 * file, or it is refused with a notice; or -ENOMEM.
 */
int pfl_process_files_read(struct pfl_process_files *process, int held_fd, int directory,
                           const char *path, struct pfl_file_progress *progress,
                           ssize_t (*parse)(void *context, struct pfl_cursor bytes), void *context);

#endif
