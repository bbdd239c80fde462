#include "unwind/thread_reader.h"

#include <errno.h>
#include <sys/uio.h>

static ssize_t read_from_system(void *context, pid_t tid, const struct pfl_read_range *ranges,
                                size_t count, void *into)
{
    struct iovec local = {into, 0};
    struct iovec remote[PFL_MOST_READ_RANGES];
    (void)context;
    for (size_t i = 0; i < count; i++) {
        remote[i] = (struct iovec){(void *)(uintptr_t)ranges[i].address, ranges[i].size};
        local.iov_len += ranges[i].size;
    }
    ssize_t size = process_vm_readv(tid, &local, 1, remote, count, 0);
    return size < 0 ? -errno : size;
}

const struct pfl_thread_reader pfl_system_thread_reader = {.read = read_from_system};
