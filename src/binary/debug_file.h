/* Finds the files that belong to a binary, where they are not at its own path. */
#ifndef PFL_BINARY_DEBUG_FILE_H
#define PFL_BINARY_DEBUG_FILE_H

#include "base/notices.h"
#include "binary/image.h"

#include <limits.h>

/* Where to look. Any string may be NULL. */
struct pfl_search_paths {
    char *root;              /* the directory that stands for the recorded machine's / */
    char *debug_directories; /* separated by colons, and tried before the system's */
    bool is_recording;       /* so nothing may wait for a server */
};

/*
 * The file with what was stripped from a binary, by build id or .gnu_debuglink. One from another
 * build is refused with a notice. The caller closes the result, which is NULL if there is none.
 * Without `notices` no server is asked.
 */
struct pfl_image *pfl_debug_file_find(const struct pfl_image *image, const char *path,
                                      const struct pfl_search_paths *paths,
                                      struct pfl_notices *notices);

/* Likewise the file into which dwz moved what the DWARF of `image` shares with others. */
struct pfl_image *pfl_debug_file_find_shared(const struct pfl_image *image,
                                             const struct pfl_search_paths *paths,
                                             struct pfl_notices *notices);

/* Likewise a copy of the binary itself. */
struct pfl_image *pfl_debug_file_find_binary(struct perflet_bytes build_id, const char *path,
                                             const struct pfl_search_paths *paths);

/* The path of a file such as "kallsyms" in perf's cache. False if there is no cache. */
bool pfl_debug_file_in_perf_cache(struct perflet_bytes build_id, const char *name,
                                  char path[static PATH_MAX]);

#endif
