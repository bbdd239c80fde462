/*
 * Binaries and recordings are mapped, and reading past the end of one that was cut short meanwhile
 * raises SIGBUS. Zeros then take the place of what is gone, which the library notices.
 */
#include "common/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define TEXT(text) ((struct iovec){text, sizeof(text) - 1})

static uintptr_t page_size;
static uintptr_t last_replaced = UINTPTR_MAX; /* its first page; atomic */

// NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c): these calls take no lock, and share no state

/* Leaves its line of /proc/self/maps, and returns its end; or 0. */
static uintptr_t find_mapping(uintptr_t address, char *line, size_t capacity)
{
    int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    uintptr_t found = 0;
    size_t length = 0;
    for (char byte; !found && read(fd, &byte, 1) == 1;) {
        if (byte != '\n') {
            line[length] = byte;
            length += length + 1 < capacity;
            continue;
        }
        char *dash;
        line[length] = '\0';
        length = 0;
        uintptr_t start = (uintptr_t)strtoull(line, &dash, 16);
        uintptr_t end = (uintptr_t)strtoull(dash + 1, NULL, 16);
        found = start <= address && address < end ? end : 0;
    }
    close(fd);
    return found;
}

static void fill_with_zeros(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved = errno;
    char line[PATH_MAX];
    uintptr_t page = (uintptr_t)info->si_addr & -page_size;
    uintptr_t end = find_mapping(page, line, sizeof line);
    char *path = end ? strchr(line, '/') : "a file";

    /* All the rest goes too, so that it stays zeros if the file grows again. */
    bool is_replaced = info->si_code == BUS_ADRERR && path && (!end || strstr(line, " r--p ")) &&
                       mmap((void *)page, end ? end - page : page_size, PROT_READ,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
    struct iovec parts[] = {TEXT("perflet: "),
                            {path, path ? perflet_text_plain_length(path) : 0},
                            TEXT(" was cut short while it was being read\n")};
    if (!is_replaced) {
        signal(number, SIG_DFL);
        raise(number);
    } else if (__atomic_exchange_n(&last_replaced, page, __ATOMIC_RELAXED) != end) {
        /* Otherwise this is the part just before one that was reported. */
        (void)!writev(STDERR_FILENO, parts, COUNT(parts));
    }
    errno = saved;
}

// NOLINTEND(bugprone-signal-handler,cert-sig30-c)

void cli_install_sigbus_guard(void)
{
    page_size = (uintptr_t)getpagesize();
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = fill_with_zeros, .sa_flags = SA_SIGINFO},
              NULL);
}
