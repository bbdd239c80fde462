/* Opens output files, refusing links and FIFOs that another user has put in the way. */
#include "common/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40, /* as in the kernel */
};

static bool is_trusted(const struct stat *status)
{
    return status->st_uid == 0 || status->st_uid == geteuid();
}

/* Another user's link may only lead to a directory of that user's. */
static bool is_planted(const char *link, const struct stat *status)
{
    struct stat target;
    return !is_trusted(status) &&
           (stat(link, &target) < 0 || !S_ISDIR(target.st_mode) || target.st_uid != status->st_uid);
}

/* Links in /proc, such as /dev/stdout's target, are made by the kernel and hold no real path. */
static bool is_proc_link(const char *link)
{
    struct statfs system;
    int fd = open(link, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    bool is_proc = fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
    close(fd);
    return is_proc;
}

/* Replaces the links in a path by what they hold. False, after saying why, if one is planted. */
static bool resolve(const char *given, char path[PATH_MAX], bool with_last)
{
    char link[PATH_MAX];
    char target[PATH_MAX];
    bool fits = snprintf(path, PATH_MAX, "%s", given) < PATH_MAX;
    int links = 0;
    for (size_t at = 0; fits && links <= MOST_LINKS && path[at += strspn(path + at, "/")];) {
        size_t end = at + strcspn(path + at, "/");
        struct stat status;
        snprintf(link, sizeof link, "%.*s", (int)end, path);
        ssize_t size = path[end] || with_last ? readlink(link, target, sizeof target - 1) : -1;
        if (size <= 0 || lstat(link, &status) < 0 || is_proc_link(link)) {
            at = end;
            continue;
        }
        if (is_planted(link, &status)) {
            cli_say("cannot write %s: %s is a link that another user made; remove it, or write "
                    "elsewhere",
                    given, link);
            return false;
        }
        at = *target == '/' ? 0 : at;
        fits = snprintf(link, sizeof link, "%.*s%s", (int)size, target, path + end) <
               PATH_MAX - (int)at;
        snprintf(path + at, PATH_MAX - at, "%s", link);
        links++;
    }
    if (!fits || links > MOST_LINKS)
        cli_say("cannot write %s: %s", given, strerror(fits ? ELOOP : ENAMETOOLONG));
    return fits && links <= MOST_LINKS;
}

bool cli_check_directories(const char *path)
{
    char resolved[PATH_MAX];
    return resolve(path, resolved, false);
}

static bool is_a_recording(const char *path)
{
    char magic[8] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool matches = read(fd, magic, 8) == 8 && memcmp(magic, "PERFILE2", 8) == 0;
    close(fd);
    return matches;
}

/* The file is emptied only once it is known to be the one that was checked. */
static int open_checked(const char *path, const struct stat *checked, bool appends)
{
    struct stat status;
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | (appends ? O_APPEND : 0) |
                            (is_proc_link(path) ? 0 : O_NOFOLLOW));
    if (fd < 0)
        return -1;
    errno = ESTALE;
    if (fstat(fd, &status) == 0 && status.st_dev == checked->st_dev &&
        status.st_ino == checked->st_ino &&
        (appends || !S_ISREG(status.st_mode) || ftruncate(fd, 0) == 0))
        return fd;
    close(fd);
    return -1;
}

static FILE *open_output(const char *given, bool appends)
{
    char path[PATH_MAX];
    struct stat status;
    if (!given || strcmp(given, "-") == 0)
        return stdout;
    if (!resolve(given, path, true))
        return NULL;
    bool is_inherited = is_proc_link(path);
    bool exists = (is_inherited ? stat : lstat)(path, &status) == 0;
    if (exists && S_ISREG(status.st_mode) && is_a_recording(path)) {
        cli_say("%s is a recording, which this output must not overwrite", given);
        return NULL;
    }
    if (exists && !is_inherited && S_ISFIFO(status.st_mode) && !is_trusted(&status)) {
        cli_say("cannot write %s: it is a FIFO that another user made", given);
        return NULL;
    }

    /* A hard link does not tell who made it, so the file behind its other names is left alone. */
    bool is_shared = exists && !is_inherited && S_ISREG(status.st_mode) && status.st_nlink > 1;
    if (is_shared && appends) {
        cli_say("cannot append to %s: the file has other names too", given);
        return NULL;
    }
    int fd = -1;
    if (exists && !is_shared)
        fd = open_checked(path, &status, appends);
    else if (!exists || unlink(path) == 0)
        fd = open(path, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL | (appends ? O_APPEND : 0),
                  exists ? status.st_mode & 0666 : 0666);
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "w");
    if (!stream)
        cli_say("cannot write %s: %s", given, strerror(errno));
    return stream;
}

FILE *cli_open_output(const char *path)
{
    return open_output(path, false);
}

FILE *cli_append_output(const char *path)
{
    return open_output(path, true);
}
