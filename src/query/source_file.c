#include "query/source_file.h"

#include "base/file.h"

#include <limits.h>

enum {
    LARGEST_SOURCE = 64 << 20,
    TAB = 4,
};

static bool is_source(const char *path, struct stat *status)
{
    /* Files in /proc have size 0, so a path in a recording cannot make us read one. */
    return stat(path, status) == 0 && S_ISREG(status->st_mode) && status->st_size > 0 &&
           status->st_size <= LARGEST_SOURCE;
}

/* The source tree may have moved, so each suffix of the path is tried under each directory. */
static bool find_under(const char *directories, const char *file, char path[PATH_MAX],
                       struct stat *status)
{
    while (directories && *directories) {
        int length = (int)strcspn(directories, ":");
        for (const char *end = file; length && end; end = strchr(end + 1, '/'))
            if (snprintf(path, PATH_MAX, "%.*s/%s", length, directories, end) < PATH_MAX &&
                is_source(path, status))
                return true;
        directories += length + !!directories[length];
    }
    return false;
}

static bool is_newer(const struct stat *file, const char *root, const char *other)
{
    char path[PATH_MAX];
    struct stat status;
    return snprintf(path, sizeof path, "%s%s", root, other) < PATH_MAX &&
           stat(path, &status) == 0 && file->st_mtime > status.st_mtime;
}

static int split(struct pfl_source_file *source, const struct pfl_buffer *raw)
{
    size_t column = 0;
    for (const uint8_t *at = raw->bytes; at < raw->bytes + raw->size; at++) {
        size_t spaces = *at == '\t' ? TAB - column % TAB : *at == '\0' || *at == '\f';
        if (*at == '\r' && at[1] == '\n')
            continue;
        if (spaces)
            pfl_buffer_put(&source->text, "    ", spaces);
        else
            pfl_buffer_put(&source->text, at, 1);
        column = *at == '\n' ? 0 : column + PFL_MAX(spaces, 1);
    }
    pfl_buffer_put(&source->text, NULL, 1);

    char *rest = (char *)source->text.bytes;
    while (!source->text.failed && rest && *rest)
        if (!pfl_vector_push(&source->lines, strsep(&rest, "\n")))
            return -ENOMEM;
    return source->text.failed ? -ENOMEM : 0;
}

int pfl_source_file_open(struct pfl_source_file *source, const struct pfl_view *view,
                         const struct perflet_frame *frame)
{
    const struct perflet_profile *profile = view->profile;
    const char *root = pfl_profile_root(profile);
    const char *recording = pfl_profile_path(profile);
    char path[PATH_MAX];
    struct stat status;
    *source = (struct pfl_source_file){0};
    if (!frame->file || (view->options.flags & PERFLET_REPORT_NO_SOURCE))
        return 0;
    if (!find_under(view->options.source_directories, frame->file, path, &status) &&
        (snprintf(path, sizeof path, "%s%s", *frame->file == '/' ? root : "", frame->file) >=
             PATH_MAX ||
         !is_source(path, &status)))
        return 0;
    source->is_stale =
        is_newer(&status, root, frame->binary) || (recording && is_newer(&status, "", recording));

    struct pfl_buffer raw = {0};
    int result = pfl_file_read(path, &raw);
    if (result == 0)
        result = split(source, &raw);
    pfl_buffer_free(&raw);
    return result == -ENOMEM ? result : 0;
}

void pfl_source_file_free(struct pfl_source_file *source)
{
    pfl_buffer_free(&source->text);
    pfl_vector_free(&source->lines);
}
