#include "run/survivors.h"

#include <linux/perf_event.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * The mark is an event that never runs. Every descendant inherits it, whatever it does with its
 * session or its descriptors, and it hangs up when the last of them has ended. Only a mapped event
 * tells that, and an inherited one can be mapped only if it names a CPU.
 */
void survivors_mark(struct survivors *survivors, pid_t pid)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = PERF_ATTR_SIZE_VER0,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .inherit = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    survivors->fd =
        (int)syscall(SYS_perf_event_open, &attr, pid, sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);
}

void survivors_watch(struct survivors *survivors)
{
    if (survivors->fd < 0)
        return;
    void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, survivors->fd, 0);
    survivors->page = page == MAP_FAILED ? NULL : page;
}

bool survivors_exist(const struct survivors *survivors)
{
    return survivors->page && poll(&(struct pollfd){survivors->fd, POLLIN, 0}, 1, 0) == 0;
}

void survivors_close(struct survivors *survivors)
{
    if (survivors->page)
        munmap(survivors->page, (size_t)getpagesize());
    if (survivors->fd >= 0)
        close(survivors->fd);
    *survivors = (struct survivors){.fd = -1};
}
