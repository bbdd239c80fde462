#include "perfdata/input.h"

#include "base/error.h"
#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    FIRST_CAPACITY = 256 << 10,
    RELEASE_STEP = 1 << 20,
    LARGE_FILE = 128 << 20,
};

static int map_file(struct pfl_input *input, int fd, uint64_t size, struct perflet_error *error)
{
    if ((size_t)size != size)
        return pfl_fail(error, EFBIG, "%s is too large for a 32-bit program", input->name);
    void *bytes = size ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    if (bytes == MAP_FAILED)
        return pfl_fail_errno(error, "cannot read %s", input->name);
    input->ahead = input->file = pfl_cursor_over(bytes, (size_t)size);
    input->released = input->file.at;
    return 0;
}

int pfl_input_open(struct pfl_input *input, int fd, const char *name, struct perflet_error *error)
{
    struct pfl_cursor nothing = pfl_cursor_over(NULL, 0);
    struct stat status;
    *input = (struct pfl_input){.name = name, .file = nothing, .ahead = nothing, .pipe = -1};
    if (fstat(fd, &status) < 0)
        return pfl_fail_errno(error, "cannot read %s", name);
    if (S_ISREG(status.st_mode))
        return map_file(input, fd, (uint64_t)status.st_size, error);
    if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))
        return pfl_fail(error, ENODEV, "%s is not a recording: it is not a regular file or a pipe",
                        name);
    input->pipe = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return input->pipe < 0 ? pfl_fail_errno(error, "cannot read %s", name) : 0;
}

void pfl_input_close(struct pfl_input *input)
{
    pfl_pager_stop(input->pager);
    if (pfl_cursor_left(&input->file))
        munmap((void *)input->file.at, pfl_cursor_left(&input->file));
    pfl_file_close(&input->pipe);
    free(input->buffer);
}

/* The buffer grows only with bytes that have really come. */
static bool make_room(struct pfl_input *input)
{
    size_t held = pfl_cursor_left(&input->ahead);
    if (held && input->ahead.at != input->buffer)
        memmove(input->buffer, input->ahead.at, held);
    if (held == input->capacity) {
        size_t capacity = held ? 2 * held : FIRST_CAPACITY;
        uint8_t *grown = realloc(input->buffer, capacity);
        input->buffer = grown ? grown : input->buffer;
        input->capacity = grown ? capacity : held;
        input->failure = grown ? 0 : ENOMEM;
    }
    input->ahead = pfl_cursor_over(input->buffer, held);
    return !input->failure;
}

bool pfl_input_receive(struct pfl_input *input, uint64_t size)
{
    if (input->pipe < 0 || input->failure || size > PFL_INPUT_LARGEST)
        return false;
    for (size_t held; (held = pfl_cursor_left(&input->ahead)) < size;) {
        if (!make_room(input))
            return false;
        ssize_t got = PFL_RETRY(read(input->pipe, input->buffer + held, input->capacity - held));
        if (got <= 0) {
            input->failure = got < 0 ? pfl_errno() : 0;
            return false;
        }
        input->ahead.end += got;
        input->received += (uint64_t)got;
    }
    return true;
}

bool pfl_input_skip(struct pfl_input *input, uint64_t size)
{
    while (size && pfl_input_want(input, 1)) {
        uint64_t part = PFL_MIN(size, pfl_cursor_left(&input->ahead));
        pfl_cursor_take(&input->ahead, part);
        size -= part;
    }
    return !size;
}

int pfl_input_spool(struct pfl_input *input, struct perflet_error *error)
{
    const char *directory = secure_getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/perflet-XXXXXX", directory && *directory ? directory : "/tmp");
    int fd = mkostemp(path, O_CLOEXEC);
    int result = fd < 0 || unlink(path) < 0 ? -pfl_errno() : 0;
    while (result == 0 && pfl_input_want(input, 1)) {
        size_t size = pfl_cursor_left(&input->ahead);
        result = pfl_file_write_at(fd, input->ahead.at, size, pfl_input_offset(input));
        pfl_cursor_take(&input->ahead, size);
    }
    result = result < 0 ? result : -input->failure;
    if (result < 0) {
        pfl_error_set_system(error, -result, "cannot keep %s in %s", input->name, path);
        pfl_error_remedy(error, "give the file itself, or set TMPDIR");
    } else {
        pfl_file_close(&input->pipe);
        result = map_file(input, fd, input->received, error);
    }
    pfl_file_close(&fd);
    return result;
}

void pfl_input_release(struct pfl_input *input, uint64_t offset)
{
    if (input->pipe >= 0)
        return;
    const uint8_t *end = input->file.at + (offset - offset % RELEASE_STEP);
    if (end > input->released && !input->pager && pfl_cursor_left(&input->file) >= LARGE_FILE)
        input->pager = pfl_pager_start(input->file);
    if (input->pager) {
        pfl_pager_follow(input->pager, (size_t)offset, (size_t)pfl_input_offset(input));
    } else if (end > input->released) {
        madvise((void *)input->released, (size_t)(end - input->released), MADV_DONTNEED);
        input->released = end;
    }
}
