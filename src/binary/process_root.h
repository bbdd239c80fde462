/* Debug files that only a process's own root leads to, as in a container or after chroot(). */
#ifndef PFL_BINARY_PROCESS_ROOT_H
#define PFL_BINARY_PROCESS_ROOT_H

#include "binary/debug_file.h"

/* A number for the root directory and the mounts of a process, or of this one for 0. 0 if unknown.
 */
uint64_t pfl_process_root_id(uint32_t pid);

/*
 * Opens the debug files of `image`, which the process has mapped from `path`. They stay readable
 * after the process and its mounts are gone. The caller closes them.
 */
struct pfl_debug_files pfl_process_root_debug_files(uint32_t pid, const struct pfl_image *image,
                                                    const char *path);

#endif
