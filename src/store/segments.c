#include "store/segments.h"

#include "base/error.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define DIGITS "[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]"

int pfl_store_segments_list(struct pfl_store_segments *segments, const char *directory,
                            struct perflet_error *error)
{
    pfl_file_names names = {0};
    int result = pfl_file_list(directory, DIGITS "-" DIGITS "-*.batches", &segments->arena, &names);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        char *rest;
        struct pfl_store_segment segment = {
            .path = pfl_arena_format(&segments->arena, "%s/%s", directory, names.items[i]),
            .start = (uint32_t)strtoul(names.items[i], &rest, 10)};
        segment.end = (uint32_t)strtoul(rest + 1, NULL, 10);
        if (!segment.path || !pfl_vector_push(&segments->list, segment))
            result = -ENOMEM;
    }
    pfl_vector_free(&names);
    if (result < 0)
        pfl_error_set_system(error, -result, "cannot read the store %s", directory);
    return result;
}

void pfl_store_segments_free(struct pfl_store_segments *segments)
{
    pfl_vector_free(&segments->list);
    pfl_arena_free(&segments->arena);
}

int pfl_directory_make(const char *path, mode_t mode, struct perflet_error *error)
{
    char part[PATH_MAX];
    if (snprintf(part, sizeof part, "%s/", path) >= (int)sizeof part)
        return pfl_fail(error, ENAMETOOLONG, "the path of a directory is too long");
    for (char *slash = part; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (access(part, F_OK) < 0 && mkdir(part, mode) < 0 && errno != EEXIST)
            return pfl_fail_errno(error, "cannot make the directory %s", part);
        *slash = '/';
    }
    return access(part, R_OK | W_OK | X_OK) < 0 ? pfl_fail_errno(error, "cannot write in %s", path)
                                                : 0;
}
