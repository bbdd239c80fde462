#include "query/waits/names.h"

#include "base/macros.h"
#include "base/text.h"

#include <fnmatch.h>
#include <stdio.h>

/* All lists here are shell patterns, each followed by a space. */

static const char system_binaries[] =
    "libc.so* libc-[0-9]* ld-* libpthread* librt[.-]* libstdc++* libc++* libgcc* libgomp* "
    "libomp* libstd-* [[]vdso] ";

/* Linked in statically, or inlined from headers. */
static const char system_functions[] =
    "__* _IO_* _dl_* _start start_thread clone clone3 pthread_* sem_wait sem_timedwait futex_wait* "
    "syscall read write readv writev pread64 pwrite64 poll ppoll select pselect epoll_wait "
    "epoll_pwait sleep usleep nanosleep clock_nanosleep fsync fdatasync flock wait4 waitpid accept "
    "accept4 connect recv recvfrom recvmsg send sendto sendmsg "
    "std::* <std::* core::* <core::* <alloc::* "
    "runtime.* runtime/* internal/* syscall.* sync.* os.* net.* time.* io.* bufio.* ";

static const char language_functions[] = "java.* javax.* jdk.* sun.* ";
static const char language_stubs[] = "call_stub *$$Lambda* ";
static const char language_files[] = "*/lib/python3* */lib64/python3* <frozen* node:* ";
static const char installed_files[] = "*/site-packages/* */dist-packages/* ";

static const char scheduler_functions[] = "*schedule* perf_* trace_* *_task_switch context_switch ";

/* The first line that any frame of a stack matches decides. */
static const struct {
    enum pfl_wait_kind kind;
    const char *functions;
} clues[] = {
    {PFL_WAIT_PAGE_FAULT, "*_page_fault handle_mm_fault do_mem_abort "},
    /* Runtimes build all of these on conditions, and the C library builds those on futexes. */
    {PFL_WAIT_CHILD, "*pthread_join* *pthread_*join_* java.lang.Thread.join Thread.join "},
    {PFL_WAIT_SLEEP, "java.lang.Thread.sleep* JVM_Sleep* "},
    {PFL_WAIT_LOCK,
     "*pthread_mutex_*lock* *pthread_rwlock_*lock* take_gil ObjectMonitor::[Ee]nter* "
     "java.util.concurrent.locks.*Lock.lock* *Mutex::lock* runtime.lock* "},
    {PFL_WAIT_CONDITION, "*pthread_cond_*wait* *pthread_barrier_wait Condition.wait *Queue_get* "
                         "*Condvar::wait* *Parker::park* gomp_*barrier_wait* runtime.note*sleep* "},
    {PFL_WAIT_UNKNOWN, ""}, /* the place of a system call that was seen */
    {PFL_WAIT_POLL, "ep_poll do_epoll_wait do_select do_sys_poll *sys_io_uring_enter eventfd_read "
                    "timerfd_read "},
    {PFL_WAIT_PIPE, "*pipe_read *pipe_write pipe_wait* wait_for_partner "},
    {PFL_WAIT_NETWORK, "sock_* tcp_* unix_* inet_* sk_wait_* *sys_accept* *sys_connect* "},
    {PFL_WAIT_DEVICE, "tty_* n_tty_* "},
    {PFL_WAIT_CHILD, "do_wait kernel_wait4 *sys_vfork *sys_clone* "},
    {PFL_WAIT_SLEEP, "*nanosleep* "},
    {PFL_WAIT_LOCK, "*futex* *sys_flock fcntl_setlk *semtimedop *sem_wait* *sem_*wait "},
    {PFL_WAIT_SIGNAL, "*sigsuspend *sigtimedwait *sys_pause get_signal signalfd_read* "},
    {PFL_WAIT_DISK, "io_schedule* *fsync *fdatasync *sync_file* folio_wait* jbd2_* ext4_* xfs_* "
                    "btrfs_* blk_* submit_bio_wait balance_dirty_pages* nfs_* fuse_* "},
    {PFL_WAIT_LOCK, "rwsem_down_* __mutex_lock* "},
    /* The C library's, for a stack that has no names from the kernel. */
    {PFL_WAIT_POLL, "*epoll_wait *epoll_pwait *_poll poll ppoll *select "},
    {PFL_WAIT_CHILD, "*wait4 *waitpid *waitid *vfork "},
    {PFL_WAIT_NETWORK,
     "*recv *recvfrom *recvmsg *send *sendto *sendmsg *accept *accept4 *connect "},
};

static bool matches(const char *patterns, const char *text)
{
    for (const char *end; text && (end = strchr(patterns, ' ')); patterns = end + 1) {
        char pattern[64];
        snprintf(pattern, sizeof pattern, "%.*s", (int)(end - patterns), patterns);
        if (fnmatch(pattern, text, 0) == 0)
            return true;
    }
    return false;
}

enum pfl_frame_rank pfl_frame_rank_of(const struct perflet_frame *frame)
{
    if (frame->flags & PERFLET_FRAME_KERNEL)
        return matches(scheduler_functions, frame->function) ? PFL_RANK_SCHEDULER : PFL_RANK_KERNEL;
    if ((frame->flags & PERFLET_FRAME_LANGUAGE) && matches(language_stubs, frame->function))
        return PFL_RANK_LIBRARY;
    if (frame->flags & PERFLET_FRAME_LANGUAGE)
        return matches(language_functions, frame->function) ||
                       (matches(language_files, frame->file) &&
                        !matches(installed_files, frame->file))
                   ? PFL_RANK_LANGUAGE_LIBRARY
                   : PFL_RANK_LANGUAGE;
    return matches(system_binaries, pfl_text_base_name(frame->binary)) ||
                   matches(system_functions, frame->function)
               ? PFL_RANK_LIBRARY
               : PFL_RANK_PROGRAM;
}

struct pfl_wait_clue pfl_wait_clue_of_frame(const struct perflet_frame *frame)
{
    for (size_t i = 0; i < PFL_COUNT(clues); i++)
        if (matches(clues[i].functions, frame->function))
            return (struct pfl_wait_clue){(uint8_t)i, (uint8_t)clues[i].kind};
    return PFL_NO_CLUE;
}

struct pfl_wait_clue pfl_wait_clue_of_call(uint8_t kind)
{
    uint8_t order = 0;
    while (kind != PFL_WAIT_PAGE_FAULT && clues[order].kind != PFL_WAIT_UNKNOWN)
        order++;
    return kind && kind < PFL_WAIT_KINDS ? (struct pfl_wait_clue){order, kind} : PFL_NO_CLUE;
}

const char *pfl_wait_kind_name(enum pfl_wait_kind kind)
{
    static const char *const names[PFL_WAIT_KINDS] = {
        [PFL_WAIT_UNKNOWN] = "unknown",
        [PFL_WAIT_LOCK] = "lock",
        [PFL_WAIT_CONDITION] = "condition",
        [PFL_WAIT_SLEEP] = "sleep",
        [PFL_WAIT_DISK] = "disk",
        [PFL_WAIT_NETWORK] = "network",
        [PFL_WAIT_PIPE] = "pipe",
        [PFL_WAIT_CHILD] = "child",
        [PFL_WAIT_PAGE_FAULT] = "page fault",
        [PFL_WAIT_POLL] = "poll",
        [PFL_WAIT_SIGNAL] = "signal",
        [PFL_WAIT_DEVICE] = "device",
        [PFL_WAIT_PREEMPTED] = "preempted",
    };
    return names[kind];
}
