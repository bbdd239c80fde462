#include "top/output_capture.h"

#include "common/cli.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    KEPT = 64 << 10,
};

int output_capture_open(struct child *child, char **argv, int *output_fd,
                        struct perflet_error *error)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    int terminals[3];
    *output_fd = memfd_create("output", MFD_CLOEXEC);
    fcntl(*output_fd, F_SETFL, O_APPEND);
    for (int fd = 0; fd < 3; fd++) {
        terminals[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, 3) : -1;
        if (terminals[fd] >= 0)
            dup2(fd == STDIN_FILENO ? nothing : *output_fd, fd);
    }
    int result = child_open(child, argv, error);
    for (int fd = 0; fd < 3; fd++) {
        if (terminals[fd] >= 0) {
            dup2(terminals[fd], fd);
            close(terminals[fd]);
        }
    }
    close(nothing);
    return result;
}

static off_t start_of_end(int output_fd)
{
    off_t size = lseek(output_fd, 0, SEEK_END);
    return size > KEPT ? size - KEPT : 0;
}

void output_capture_trim(int output_fd)
{
    off_t start = start_of_end(output_fd);
    if (start)
        fallocate(output_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, start);
}

void output_capture_close(int output_fd)
{
    static char text[KEPT];
    if (output_fd < 0)
        return;
    off_t start = start_of_end(output_fd);
    ssize_t size = pread(output_fd, text, sizeof text, start);
    if (start)
        cli_say("this is the last %d KiB of the command's output; redirect it to keep all",
                KEPT >> 10);
    if (size > 0)
        fwrite(text, 1, (size_t)size, stdout);
    fflush(stdout);
    close(output_fd);
}
