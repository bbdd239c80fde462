#include "unwind/system_call.h"

#include "base/file.h"
#include "base/macros.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* For calls whose number is not enough. */
enum {
    BY_DESCRIPTOR = PFL_WAIT_KINDS,
    BY_STATE,
    BY_FIRST_COUNT, /* of descriptors: without any, it only sleeps */
    BY_SECOND_COUNT,
};

static const struct {
    long number;
    unsigned kind;
} calls[] = {
    {-1, BY_STATE},
    {SYS_futex, PFL_WAIT_LOCK},
    {SYS_flock, PFL_WAIT_LOCK},
    {SYS_nanosleep, PFL_WAIT_SLEEP},
    {SYS_clock_nanosleep, PFL_WAIT_SLEEP},
    {SYS_fsync, PFL_WAIT_DISK},
    {SYS_fdatasync, PFL_WAIT_DISK},
    {SYS_sync, PFL_WAIT_DISK},
    {SYS_syncfs, PFL_WAIT_DISK},
    {SYS_msync, PFL_WAIT_DISK},
    {SYS_io_getevents, PFL_WAIT_DISK},
    {SYS_fallocate, PFL_WAIT_DISK},
    {SYS_getdents64, PFL_WAIT_DISK},
    {SYS_openat, PFL_WAIT_DISK},
    {SYS_accept4, PFL_WAIT_NETWORK},
    {SYS_connect, PFL_WAIT_NETWORK},
    {SYS_recvfrom, PFL_WAIT_NETWORK},
    {SYS_recvmsg, PFL_WAIT_NETWORK},
    {SYS_recvmmsg, PFL_WAIT_NETWORK},
    {SYS_sendto, PFL_WAIT_NETWORK},
    {SYS_sendmsg, PFL_WAIT_NETWORK},
    {SYS_sendmmsg, PFL_WAIT_NETWORK},
    {SYS_wait4, PFL_WAIT_CHILD},
    {SYS_waitid, PFL_WAIT_CHILD},
    {SYS_clone, PFL_WAIT_CHILD},
    {SYS_epoll_pwait, PFL_WAIT_POLL},
    {SYS_rt_sigsuspend, PFL_WAIT_SIGNAL},
    {SYS_rt_sigtimedwait, PFL_WAIT_SIGNAL},
    {SYS_read, BY_DESCRIPTOR},
    {SYS_write, BY_DESCRIPTOR},
    {SYS_readv, BY_DESCRIPTOR},
    {SYS_writev, BY_DESCRIPTOR},
    {SYS_pread64, BY_DESCRIPTOR},
    {SYS_pwrite64, BY_DESCRIPTOR},
    {SYS_preadv, BY_DESCRIPTOR},
    {SYS_pwritev, BY_DESCRIPTOR},
    {SYS_splice, BY_DESCRIPTOR},
    {SYS_pselect6, BY_FIRST_COUNT},
    {SYS_ppoll, BY_SECOND_COUNT},
#ifdef SYS_epoll_wait /* older architectures */
    {SYS_epoll_wait, PFL_WAIT_POLL},
    {SYS_poll, BY_SECOND_COUNT},
    {SYS_pause, PFL_WAIT_SIGNAL},
#endif
#ifdef SYS_futex_time64 /* those of 32 bits */
    {SYS_futex_time64, PFL_WAIT_LOCK},
    {SYS_fcntl64, PFL_WAIT_LOCK},
    {SYS_clock_nanosleep_time64, PFL_WAIT_SLEEP},
    {SYS_ppoll_time64, BY_SECOND_COUNT},
    {SYS_pselect6_time64, BY_FIRST_COUNT},
#endif
#ifdef SYS_accept
    {SYS_accept, PFL_WAIT_NETWORK},
#endif
#ifdef SYS_recv
    {SYS_recv, PFL_WAIT_NETWORK},
#endif
#ifdef SYS_select
    {SYS_select, BY_FIRST_COUNT},
#endif
#ifdef SYS_vfork
    {SYS_vfork, PFL_WAIT_CHILD},
#endif
#ifdef SYS_fcntl
    {SYS_fcntl, PFL_WAIT_LOCK},
#endif
#ifdef SYS_semtimedop
    {SYS_semtimedop, PFL_WAIT_LOCK},
#endif
    {SYS_clone3, PFL_WAIT_CHILD},
    {SYS_io_uring_enter, PFL_WAIT_POLL},
};

/* It asks no server, since that may be just what the thread waits for. */
static enum pfl_wait_kind kind_of_descriptor(uint32_t tid, int descriptor)
{
    char path[64];
    struct statx status;
    snprintf(path, sizeof path, "/proc/%u/fd/%d", tid, descriptor);
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &status) < 0)
        return PFL_WAIT_UNKNOWN;
    switch (status.stx_mode & S_IFMT) {
    case S_IFIFO:
        return PFL_WAIT_PIPE;
    case S_IFSOCK:
        return PFL_WAIT_NETWORK;
    case S_IFCHR:
        return PFL_WAIT_DEVICE;
    case 0: /* an eventfd, a timerfd or the like */
        return PFL_WAIT_POLL;
    default:
        return PFL_WAIT_DISK;
    }
}

/* Outside a system call, a thread waits for a page unless a signal has stopped it. */
static enum pfl_wait_kind kind_of_state(uint32_t tid)
{
    char path[64];
    char line[128];
    snprintf(path, sizeof path, "/proc/%u/task/%u/stat", tid, tid);
    const char *end = pfl_file_read_line(path, line, sizeof line) == 0 ? strrchr(line, ')') : NULL;
    return end && end[1] && (end[2] == 'T' || end[2] == 't') ? PFL_WAIT_SIGNAL
                                                             : PFL_WAIT_PAGE_FAULT;
}

enum pfl_wait_kind pfl_system_call_kind(uint32_t tid, const struct pfl_system_call *call)
{
    unsigned kind = PFL_WAIT_UNKNOWN;
    for (size_t i = 0; !kind && i < PFL_COUNT(calls); i++)
        kind = calls[i].number == call->number ? calls[i].kind : kind;
    if (kind == BY_STATE)
        return kind_of_state(tid);
    if (kind == BY_DESCRIPTOR)
        return kind_of_descriptor(tid, (int)call->first_argument);
    if (kind < PFL_WAIT_KINDS)
        return (enum pfl_wait_kind)kind;
    uint64_t count = kind == BY_FIRST_COUNT ? call->first_argument : call->second_argument;
    return (uint32_t)count ? PFL_WAIT_POLL : PFL_WAIT_SLEEP;
}
