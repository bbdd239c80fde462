/*
 * The command lines of sampled processes: their words, joined by spaces. A line lasts while anybody
 * holds it, on whichever thread.
 */
#ifndef PFL_TRACKER_COMMAND_LINES_H
#define PFL_TRACKER_COMMAND_LINES_H

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/pool.h"

/* These take NULL too. The first returns its argument. */
const char *pfl_command_line_hold(const char *line);
void pfl_command_line_release(const char *line);

/*
 * Stores that of a live process, held for the caller. It stores NULL if the process has ended, or
 * its thread `tid` no longer has the name `comm`, which hints at a later exec. Returns 0 or
 * -ENOMEM.
 */
int pfl_command_line_read(uint32_t pid, uint32_t tid, const char *comm, const char **line);

/* Holds lines by pid and time of birth. All zeros is an empty table. */
struct pfl_command_lines {
    struct pfl_pool processes;
    PFL_VECTOR(const char *) by_process;
};

/* NULL if it has none. */
const char *pfl_command_lines_find(const struct pfl_command_lines *lines, uint32_t pid,
                                   uint64_t born);

/* A process keeps the first line that it got. Returns 0 or -ENOMEM. */
int pfl_command_lines_add(struct pfl_command_lines *lines, uint32_t pid, uint64_t born,
                          const char *line);

/* As a recording stores them. Restoring returns 0, -EBADMSG or -ENOMEM. */
void pfl_command_lines_save(const struct pfl_command_lines *lines, struct pfl_buffer *out);
int pfl_command_lines_restore(struct pfl_command_lines *lines, struct pfl_cursor saved);

void pfl_command_lines_free(struct pfl_command_lines *lines);

#endif
