#include "perfdata/output.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int name_older(char older[PATH_MAX], const char *path, struct perflet_error *error)
{
    if (snprintf(older, PATH_MAX, "%s.old", path) >= PATH_MAX)
        return pfl_fail(error, ENAMETOOLONG, "cannot write %s: the name is too long", path);
    return 0;
}

/* In a directory such as /tmp, only its owner may rename a file or a link. */
static bool is_immovable(const char *path)
{
    char directory[PATH_MAX];
    struct stat entry;
    struct stat parent;
    uid_t user = geteuid();
    snprintf(directory, sizeof directory, "%.*s.", (int)(pfl_text_base_name(path) - path), path);
    return user && lstat(path, &entry) == 0 && entry.st_uid != user &&
           stat(directory, &parent) == 0 && (parent.st_mode & S_ISVTX) && parent.st_uid != user;
}

static int refuse_immovable(const char *path, struct perflet_error *error)
{
    pfl_error_set(error, EPERM, "cannot replace %s: it belongs to another user", path);
    pfl_error_remedy(error, "record to another file");
    return -EPERM;
}

/* Finds out now what would make publishing fail when the command is already running. */
static int check_destination(const char *path, struct perflet_error *error)
{
    char older[PATH_MAX];
    struct stat status;
    if (lstat(path, &status) == 0) {
        int result = name_older(older, path, error);
        if (result < 0)
            return result;
        if (is_immovable(path) || is_immovable(older))
            return refuse_immovable(is_immovable(path) ? path : older, error);
        if (lstat(older, &status) == 0 && S_ISDIR(status.st_mode))
            return pfl_fail(error, EISDIR, "cannot keep %s as %s: that is a directory", path,
                            older);
    }
    if (stat(path, &status) < 0)
        return errno == ENOENT && *path ? 0 : pfl_fail_errno(error, "cannot write '%s'", path);
    if (S_ISDIR(status.st_mode))
        return pfl_fail(error, EISDIR, "cannot write %s: it is a directory", path);
    if (!S_ISREG(status.st_mode))
        return pfl_fail(error, ENODEV, "cannot write %s: it is not a regular file", path);
    if (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) < 0) {
        int result = pfl_fail_errno(error, "cannot replace %s", path);
        pfl_error_remedy(error, "remove it, or record to another file");
        return result;
    }
    return 0;
}

int pfl_output_open(struct pfl_output *output, const char *path, struct perflet_error *error)
{
    *output = (struct pfl_output){.fd = -1};
    if (!path || strcmp(path, "/dev/null") == 0)
        return 0;
    if (strcmp(path, "-") == 0) {
        output->is_pipe = true;
        output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
        return output->fd < 0 ? pfl_fail_errno(error, "cannot write the standard output") : 0;
    }
    int result = check_destination(path, error);
    if (result < 0)
        return result;

    char *temporary;
    output->path = strdup(path);
    if (!output->path || asprintf(&temporary, "%.*s.perflet-XXXXXX",
                                  (int)(pfl_text_base_name(path) - path), path) < 0)
        return pfl_fail_memory(error);
    output->fd = mkostemp(temporary, O_CLOEXEC);
    if (output->fd < 0) {
        result = pfl_fail_errno(error, "cannot write %s", path);
        free(temporary);
        return result;
    }
    output->temporary = temporary;
    return 0;
}

int pfl_output_publish(struct pfl_output *output, struct perflet_error *error)
{
    char older[PATH_MAX];
    if (!output->temporary)
        return 0;
    int result = name_older(older, output->path, error);
    if (result < 0)
        return result;
    if (rename(output->path, older) < 0 && errno != ENOENT)
        return pfl_fail_errno(error, "cannot keep %s as %s", output->path, older);
    if (rename(output->temporary, output->path) < 0)
        return pfl_fail_errno(error, "cannot write %s", output->path);
    free(output->temporary);
    output->temporary = NULL;
    return 0;
}

void pfl_output_close(struct pfl_output *output)
{
    if (output->temporary)
        unlink(output->temporary);
    pfl_file_close(&output->fd);
    free(output->temporary);
    free(output->path);
    output->path = output->temporary = NULL;
}
