#include "binary/jit_files.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define LOOK_EVERY (5 * PFL_MILLISECOND)

enum {
    CLOCK_SLACK = 2, /* seconds by which a file's time and a process's start may disagree */
    START_TIME_FIELD = 22,
};

/* The last number on the line of /proc/PID/status that starts with `label`. */
static unsigned long last_number(const char *status, const char *label, unsigned long fallback)
{
    char *at = strstr(status, label);
    for (at = at ? at + strlen(label) : NULL; at && *at == '\t';)
        fallback = strtoul(at, &at, 10);
    return fallback;
}

static time_t start_of(uint32_t pid)
{
    char path[32];
    char line[1024];
    struct timespec uptime;
    snprintf(path, sizeof path, "/proc/%u/stat", pid);
    const char *at = pfl_file_read_line(path, line, sizeof line) == 0 ? strrchr(line, ')') : NULL;
    for (int field = 2; at && field < START_TIME_FIELD; field++)
        at = strchr(at + 1, ' ');
    if (!at || clock_gettime(CLOCK_BOOTTIME, &uptime) < 0)
        return 0;
    return time(NULL) - uptime.tv_sec + (time_t)(strtoll(at, NULL, 10) / sysconf(_SC_CLK_TCK));
}

static void meet(struct pfl_jit *jit)
{
    char path[48];
    struct pfl_buffer status = {0};
    snprintf(path, sizeof path, "/proc/%u/status", jit->pid);
    jit->was_seen = true;
    if (pfl_file_read(path, &status) == 0) {
        jit->inner_pid = (uint32_t)last_number((char *)status.bytes, "\nNSpid:", jit->pid);
        jit->owner = (uid_t)last_number((char *)status.bytes, "\nUid:", 0);
    }
    pfl_buffer_free(&status);
    jit->started = start_of(jit->pid);
    if (!jit->started && jit->born)
        jit->started = time(NULL) - (time_t)((pfl_now() - jit->born) / PFL_SECOND);

    /* A namespace's mounts go with its last process, so it is /tmp itself that is held. */
    struct stat ours;
    struct stat theirs;
    snprintf(path, sizeof path, "/proc/%u/root/tmp", jit->pid);
    if (stat(path, &theirs) == 0 &&
        (stat("/tmp", &ours) < 0 || ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino))
        jit->tmp_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* The path is relative to what this returns. */
static int locate_map(const struct pfl_jit *jit, const char *root, char path[static PATH_MAX])
{
    bool is_held = jit->tmp_fd >= 0;
    snprintf(path, PATH_MAX, "%s%sperf-%u.map", root && !is_held ? root : "",
             is_held ? "" : "/tmp/", jit->inner_pid);
    return is_held ? jit->tmp_fd : AT_FDCWD;
}

void pfl_jit_files_watch(struct pfl_jit *jit)
{
    uint64_t now = pfl_now();
    if (jit->was_seen && now - jit->last_look < LOOK_EVERY)
        return;
    if (!jit->was_seen)
        meet(jit);
    jit->last_look = now;

    char path[PATH_MAX];
    struct stat status;
    if (jit->dump_path && jit->dump_fd < 0) {
        snprintf(path, sizeof path, "/proc/%u/root%s", jit->pid, jit->dump_path);
        jit->dump_fd = pfl_file_open_regular(path, &status);
    }
    if (fstatat(locate_map(jit, NULL, path), path, &status, AT_SYMLINK_NOFOLLOW) < 0)
        status.st_size = 0;
    struct pfl_jit_growth seen = {(uint64_t)status.st_size, now};
    while (jit->growth.count && jit->growth.items[jit->growth.count - 1].size >= seen.size)
        jit->growth.count--;
    (void)pfl_vector_push(&jit->growth, seen);
}

/* Anyone may write to /tmp, and files stay there when their pid is used again. */
static int judge(struct pfl_jit *jit, int fd, const char *path)
{
    struct stat status;
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return -ENOENT;
    const char *reason = NULL;
    if (fd < 0 || fstat(fd, &status) < 0)
        reason = errno == ELOOP ? "it is a symbolic link" : strerror(errno);
    else if (!S_ISREG(status.st_mode))
        reason = "it is no regular file";
    else if (status.st_uid && status.st_uid != geteuid() && status.st_uid != jit->owner)
        reason = "it belongs neither to you nor to the process's user";
    else if (status.st_mtime + CLOCK_SLACK < jit->started)
        reason = "it is older than the process";
    if (!reason)
        return fd;
    jit->remark = pfl_arena_format(&jit->texts, "ignoring %s: %s", path, reason);
    pfl_file_close(&fd);
    return -EACCES;
}

static int open_at(int directory, const char *path)
{
    struct stat status;
    bool is_device = fstatat(directory, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                     !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode);
    return openat(directory, path,
                  O_CLOEXEC | O_NOFOLLOW | (is_device ? O_PATH : O_RDONLY | O_NONBLOCK | O_NOCTTY));
}

int pfl_jit_files_open(struct pfl_jit *jit, const char *root, bool *is_dump)
{
    char path[PATH_MAX];
    int fd = -ENOENT;
    if (jit->dump_path) {
        snprintf(path, sizeof path, "%s%s", root ? root : "", jit->dump_path);
        fd = judge(jit, jit->dump_fd >= 0 ? jit->dump_fd : open_at(AT_FDCWD, path), path);
        jit->dump_fd = -1;
    }
    *is_dump = fd >= 0;
    return *is_dump ? fd : judge(jit, open_at(locate_map(jit, root, path), path), path);
}
