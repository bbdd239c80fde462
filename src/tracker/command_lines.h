/* The command lines of sampled processes, by pid and time of birth. All zeros is an empty table. */
#ifndef PFL_TRACKER_COMMAND_LINES_H
#define PFL_TRACKER_COMMAND_LINES_H

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/pool.h"

struct pfl_command_lines {
    struct pfl_pool processes, texts;
    PFL_VECTOR(const char *) by_process;
};

/* The words, joined by spaces, or NULL. The string lives as long as the table. */
const char *pfl_command_lines_find(const struct pfl_command_lines *lines, uint32_t pid,
                                   uint64_t born);

/* Returns 0 or -ENOMEM. */
int pfl_command_lines_add(struct pfl_command_lines *lines, uint32_t pid, uint64_t born,
                          const char *text);

/*
 * Adds that of a live process, unless it has ended, or its thread `tid` no longer has the name
 * `comm`, which hints at a later exec. Returns 0 or -ENOMEM.
 */
int pfl_command_lines_read(struct pfl_command_lines *lines, uint32_t pid, uint64_t born,
                           uint32_t tid, const char *comm);

/* As a recording stores them. Restoring returns 0, -EBADMSG or -ENOMEM. */
void pfl_command_lines_save(const struct pfl_command_lines *lines, struct pfl_buffer *out);
int pfl_command_lines_restore(struct pfl_command_lines *lines, struct pfl_cursor saved);

void pfl_command_lines_free(struct pfl_command_lines *lines);

#endif
