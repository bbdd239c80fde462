#include "runtime/process_files.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    CLOCK_SLACK = 2, /* seconds by which a file's time and a process's start may disagree */
    START_TIME_FIELD = 22,
    LARGEST_FILE = 1 << 30,
};

/* The last number on the line of /proc/PID/status that starts with `label`. */
static unsigned long last_number(const char *status, const char *label, unsigned long fallback)
{
    char *at = strstr(status, label);
    for (at = at ? at + strlen(label) : NULL; at && *at == '\t';)
        fallback = strtoul(at, &at, 10);
    return fallback;
}

time_t pfl_process_start_time(uint32_t pid)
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

void pfl_process_files_meet(struct pfl_process_files *process)
{
    char path[48];
    struct pfl_buffer status = {0};
    snprintf(path, sizeof path, "/proc/%u/status", process->pid);
    process->was_seen = true;
    if (pfl_file_read(path, &status) == 0) {
        process->inner_pid = (uint32_t)last_number((char *)status.bytes, "\nNSpid:", process->pid);
        process->owner = (uid_t)last_number((char *)status.bytes, "\nUid:", 0);
    }
    pfl_buffer_free(&status);
    process->oldest = pfl_process_start_time(process->pid);
    if (!process->oldest && process->born)
        process->oldest = time(NULL) - (time_t)((pfl_now() - process->born) / PFL_SECOND);

    /* A namespace's mounts go with its last process, so it is /tmp itself that is held. */
    struct stat ours;
    struct stat theirs;
    snprintf(path, sizeof path, "/proc/%u/root/tmp", process->pid);
    if (stat(path, &theirs) == 0 &&
        (stat("/tmp", &ours) < 0 || ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino))
        process->tmp_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int pfl_process_files_in_tmp(const struct pfl_process_files *process, const char *name, char *path,
                             size_t capacity)
{
    bool is_held = process->tmp_fd >= 0;
    snprintf(path, capacity, "%s%s%s", is_held ? "" : process->root, is_held ? "" : "/tmp/", name);
    return is_held ? process->tmp_fd : AT_FDCWD;
}

static int open_at(int directory, const char *path)
{
    struct stat status;
    bool is_device = fstatat(directory, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                     !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode);
    return openat(directory, path,
                  O_CLOEXEC | O_NOFOLLOW | (is_device ? O_PATH : O_RDONLY | O_NONBLOCK | O_NOCTTY));
}

/* NULL if there is none. Anyone may write to /tmp, and files stay when their pid is used again. */
static const char *reason_to_refuse(const struct pfl_process_files *process, int fd,
                                    struct stat *status)
{
    if (fd < 0 || fstat(fd, status) < 0)
        return errno == ELOOP ? "it is a symbolic link" : strerror(errno);
    if (!S_ISREG(status->st_mode))
        return "it is no regular file";
    if (status->st_uid && status->st_uid != geteuid() && status->st_uid != process->owner)
        return "it belongs neither to you nor to the process's user";
    if (status->st_mtime + CLOCK_SLACK < process->oldest)
        return "it is older than the process";
    return status->st_size > LARGEST_FILE ? "its names take over 1 GiB" : NULL;
}

static void read_last_bytes(int fd, struct pfl_file_progress *progress)
{
    size_t size = (size_t)PFL_MIN(progress->offset, sizeof progress->last_bytes);
    memset(progress->last_bytes, 0, sizeof progress->last_bytes);
    (void)!pread(fd, progress->last_bytes, size, (off_t)(progress->offset - size));
}

/* The file is read rather than mapped, since its process may still cut it short. */
static int read_on(int fd, uint64_t file_size, struct pfl_file_progress *progress,
                   ssize_t (*parse)(void *context, struct pfl_cursor bytes), void *context)
{
    struct pfl_file_progress now = *progress;
    read_last_bytes(fd, &now);
    if (file_size < now.offset || memcmp(&now, progress, sizeof now) != 0)
        progress->offset = 0;

    size_t wanted = (size_t)(file_size - progress->offset);
    uint8_t *bytes = malloc(wanted + 1);
    if (!bytes)
        return -ENOMEM;
    ssize_t size = pread(fd, bytes, wanted, (off_t)progress->offset);
    ssize_t used = parse(context, pfl_cursor_over(bytes, size > 0 ? (size_t)size : 0));
    free(bytes);
    progress->offset += (uint64_t)PFL_MAX(used, 0);
    read_last_bytes(fd, progress);
    return used < 0 ? (int)used : 1;
}

int pfl_process_files_read(struct pfl_process_files *process, int held_fd, int directory,
                           const char *path, struct pfl_file_progress *progress,
                           ssize_t (*parse)(void *context, struct pfl_cursor bytes), void *context)
{
    struct stat status = {0};
    int fd = held_fd >= 0 ? held_fd : open_at(directory, path);
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return 0;
    const char *reason = reason_to_refuse(process, fd, &status);
    if (reason)
        pfl_notices_add(&process->notices, "ignoring %s: %s", path, reason);
    int result = reason ? 0 : read_on(fd, (uint64_t)status.st_size, progress, parse, context);
    if (fd != held_fd)
        pfl_file_close(&fd);
    return result;
}
