#include "base/file.h"

#include "base/error.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

int pfl_file_read(const char *path, struct pfl_buffer *contents)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return -pfl_errno();

    char chunk[16384];
    ssize_t got;
    while ((got = PFL_RETRY(read(fd, chunk, sizeof chunk))) > 0)
        pfl_buffer_put(contents, chunk, (size_t)got);
    int result = got < 0 ? -pfl_errno() : 0;
    close(fd);

    pfl_buffer_put(contents, NULL, 1);
    if (contents->failed)
        return -ENOMEM;
    contents->size--;
    return result;
}

int pfl_file_read_line(const char *path, char *line, size_t capacity)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -pfl_errno();
    ssize_t got = PFL_RETRY(read(fd, line, capacity - 1));
    int result = got < 0 ? -pfl_errno() : 0;
    close(fd);
    line[got < 0 ? 0 : got] = '\0';
    pfl_text_trim(line);
    return result;
}

long pfl_file_read_number(const char *path, long fallback)
{
    char line[32];
    char *end;
    if (pfl_file_read_line(path, line, sizeof line) < 0)
        return fallback;
    long number = strtol(line, &end, 10);
    return end == line ? fallback : number;
}

static int compare_names(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

int pfl_file_list(const char *directory, const char *pattern, struct pfl_arena *arena,
                  pfl_file_names *names)
{
    DIR *stream = opendir(directory);
    if (!stream)
        return -pfl_errno();
    int result = 0;
    for (const struct dirent *entry; result == 0 && (entry = readdir(stream));) {
        if (entry->d_name[0] == '.' || fnmatch(pattern, entry->d_name, FNM_CASEFOLD) != 0)
            continue;
        const char *name = pfl_arena_copy(arena, entry->d_name, strlen(entry->d_name));
        result = name && pfl_vector_push(names, name) ? 0 : -ENOMEM;
    }
    closedir(stream);
    pfl_vector_sort(names, compare_names);
    return result;
}

int pfl_file_open_regular(const char *path, struct stat *status)
{
    if (stat(path, status) < 0)
        return -pfl_errno();
    if (!S_ISREG(status->st_mode))
        return S_ISDIR(status->st_mode) ? -EISDIR : -ENODEV;

    /* The path can change between the two looks at it, hence O_NONBLOCK and the second check. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return -pfl_errno();
    if (fstat(fd, status) < 0 || !S_ISREG(status->st_mode)) {
        close(fd);
        return -ENODEV;
    }
    return fd;
}

int pfl_file_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote =
            PFL_RETRY(pwrite(fd, (const char *)bytes + done, size - done, (off_t)(offset + done)));
        if (wrote <= 0)
            return wrote < 0 ? -pfl_errno() : -ENOSPC;
        done += (size_t)wrote;
    }
    return 0;
}

void pfl_file_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}
