/* Finds the files that belong to a binary, where they are not at its own path. */
#ifndef PFL_BINARY_DEBUG_FILE_H
#define PFL_BINARY_DEBUG_FILE_H

#include "base/notices.h"
#include "binary/debuginfod.h"

#include <limits.h>

/* Where to look. Any string may be NULL. */
struct pfl_search_paths {
    char *root;                    /* the directory that stands for the recorded machine's / */
    char *debug_directories;       /* separated by colons, and tried before the system's */
    bool is_recording;             /* so nothing may wait for a server */
    struct pfl_debuginfod servers; /* changes even through a pointer to const */
};

/* The debug files of a binary, opened while they could be reached. Each may be NULL. */
struct pfl_debug_files {
    struct pfl_image *debug, *shared, *package;
};

/* Gives further references to the same files. */
struct pfl_debug_files pfl_debug_files_share(const struct pfl_debug_files *files);
void pfl_debug_files_close(struct pfl_debug_files *files);

/* How to find the debug files of one binary. */
struct pfl_debug_search {
    const char *path; /* of the binary */
    const struct pfl_search_paths *paths;
    struct pfl_debug_files kept; /* are preferred */
};

bool pfl_debug_file_has_dwarf(const struct pfl_image *image);

/*
 * The file with what was stripped from a binary, by build id or .gnu_debuglink. One from another
 * build is refused with a notice. The caller closes the result, which is NULL if there is none.
 * Without `notices` no server is asked.
 */
struct pfl_image *pfl_debug_file_find(const struct pfl_image *image, const char *path,
                                      const struct pfl_search_paths *paths,
                                      struct pfl_notices *notices);

/* Likewise the file into which dwz moved what the DWARF of `image` shares with others. */
struct pfl_image *pfl_debug_file_find_shared(const struct pfl_debug_search *search,
                                             const struct pfl_image *image,
                                             struct pfl_notices *notices);

/* Likewise the package (.dwp) of the split DWARF whose skeletons are in `image`. */
struct pfl_image *pfl_debug_file_find_package(const struct pfl_debug_search *search,
                                              const struct pfl_image *image);

/* Likewise the first .dwo file of that name that `accepts` takes. `directory` may be NULL. */
struct pfl_image *pfl_debug_file_find_split(const struct pfl_debug_search *search,
                                            const char *directory, const char *name,
                                            bool (*accepts)(const struct pfl_image *image,
                                                            void *context),
                                            void *context, struct pfl_notices *notices);

/* Likewise a copy of the binary itself. Without a build id, only by its name in the root. */
struct pfl_image *pfl_debug_file_find_binary(struct perflet_bytes build_id, const char *path,
                                             const struct pfl_search_paths *paths);

/* The path of a file such as "kallsyms" in perf's cache. False if there is no cache. */
bool pfl_debug_file_in_perf_cache(struct perflet_bytes build_id, const char *name,
                                  char path[static PATH_MAX]);

#endif
