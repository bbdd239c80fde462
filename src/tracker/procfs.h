/* What a running process has mapped already, which no record tells. */
#ifndef PFL_TRACKER_PROCFS_H
#define PFL_TRACKER_PROCFS_H

#include <perflet/record.h>

typedef int pfl_record_handler(void *context, const struct perflet_record *record);

/*
 * Calls `handle` with an MMAP2 record for each executable mapping of a process. Returns 0, the
 * first negative result of the handler, or the negative errno of reading /proc.
 */
int pfl_procfs_mappings(pid_t pid, pfl_record_handler *handle, void *context);

/* Likewise for every mapping, executable or not. */
int pfl_procfs_all_mappings(pid_t pid, pfl_record_handler *handle, void *context);

/* Likewise for the others, which are marked as data. */
int pfl_procfs_data_mappings(pid_t pid, pfl_record_handler *handle, void *context);

/* As the first, with a COMM record for each of its threads before. */
int pfl_procfs_process(pid_t pid, pfl_record_handler *handle, void *context);

/* The process that a thread is in, or a negative errno. */
pid_t pfl_procfs_process_of(pid_t tid);

#endif
