#include "recorder.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CREDIT (2 * PFL_SECOND)

enum {
    /* Many short waits, so that the time in which both processes were stopped counts as one. */
    WAIT_MS = 100,
    WAITS = 20,
    RECEIPT_ROUNDS = 3, /* after which the sample must have been lost */
};

static struct pfl_heap_shared *shared;
static uint16_t program;

/* False if the recorder has stalled. Unlike the library's sleeps, this is no cancellation point. */
static bool wait_for_next_round(uint32_t round)
{
    for (int i = 0; i < WAITS && !__atomic_load_n(&shared->is_stalled, __ATOMIC_RELAXED);) {
        __atomic_store_n(&shared->has_waiter, 1, __ATOMIC_SEQ_CST);
        long timeout[] = {0, WAIT_MS * PFL_MILLISECOND};
        i += syscall(SYS_futex, &shared->round, FUTEX_WAIT, round, timeout) == 0 || errno != EINTR;
        if (__atomic_load_n(&shared->round, __ATOMIC_ACQUIRE) != round)
            return true;
    }
    __atomic_store_n(&shared->is_stalled, 1, __ATOMIC_RELAXED);
    return false;
}

static bool wait_for_room_in_ring(void)
{
    for (;;) {
        uint32_t round = __atomic_load_n(&shared->round, __ATOMIC_ACQUIRE);
        uint32_t *raised = &shared->raised[(unsigned)sched_getcpu() % PFL_HEAP_CPUS];
        if (__atomic_load_n(&shared->is_stalled, __ATOMIC_RELAXED))
            return false;
        if (__atomic_fetch_add(raised, 1, __ATOMIC_RELAXED) < shared->window)
            return true;
        if (!wait_for_next_round(round))
            return false;
    }
}

static void wait_for_receipt(uint32_t block)
{
    for (int i = 0; i < RECEIPT_ROUNDS; i++) {
        uint32_t round = __atomic_load_n(&shared->round, __ATOMIC_ACQUIRE);
        if (__atomic_load_n(&shared->receipts[block % PFL_HEAP_RECEIPTS], __ATOMIC_ACQUIRE) ==
                block ||
            !wait_for_next_round(round))
            return;
    }
}

/* For small blocks a thread spends a hundredth of its time on that, and may borrow a little. */
static void wait_for_receipt_in_budget(uint32_t block)
{
    static __thread uint64_t paid_at;
    uint64_t began = pfl_now();
    if (paid_at > began + CREDIT)
        return;
    wait_for_receipt(block);
    paid_at = (paid_at > began ? paid_at : began) + (pfl_now() - began) * 100;
}

/* A call of its own keeps the message above the stack pointer, where the kernel's copy begins. */
__attribute__((noinline)) static void touch_watchpoint(volatile struct pfl_heap_message *message)
{
    *(volatile uint32_t *)PFL_HEAP_ADDRESS = message->kind;
}

__attribute__((noinline)) static void send(enum pfl_heap_message_kind kind, uint32_t block,
                                           uint64_t bytes)
{
    volatile struct pfl_heap_message message = {shared->key, bytes, block, (uint16_t)kind, program};
    touch_watchpoint(&message);
    message.key = 0;
}

static bool map_shared(void)
{
    const char *path = getenv(PFL_HEAP_VARIABLE);
    int fd = path ? (int)syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOFOLLOW) : -1;
    if (fd < 0)
        return false;
    void *mapped = lseek(fd, 0, SEEK_END) == sizeof *shared
                       ? mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    syscall(SYS_close, fd);
    shared = mapped == MAP_FAILED ? NULL : mapped;
    return shared;
}

/* The address is only a hint, which the kernel takes if nothing is there. */
static bool map_watched_page(void)
{
    void *wanted = (void *)PFL_HEAP_ADDRESS;
    return mmap(wanted, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == wanted;
}

void recorder_tell(enum pfl_heap_message_kind kind)
{
    int saved = errno;
    wait_for_room_in_ring();
    send(kind, 0, 0);
    errno = saved;
}

size_t recorder_connect(void)
{
    int saved = errno;
    bool is_connected = map_shared() && map_watched_page();
    if (is_connected) {
        program =
            __atomic_add_fetch(&shared->last_program, 1, __ATOMIC_RELAXED) % PFL_HEAP_PROGRAMS;
        __atomic_store_n(&shared->needs_receipt[program], false, __ATOMIC_RELAXED);
        recorder_tell(PFL_HEAP_LOADED);
    }
    errno = saved;
    return is_connected ? (size_t)shared->interval : 0;
}

uint32_t recorder_tell_block(uint64_t bytes, bool is_large)
{
    int saved = errno;
    uint32_t block = 0;
    if (wait_for_room_in_ring()) {
        while (block <= PFL_HEAP_CLAIMED)
            block = __atomic_add_fetch(&shared->last_block, 1, __ATOMIC_RELAXED);
        send(PFL_HEAP_BLOCK, block, bytes);
        if (__atomic_load_n(&shared->needs_receipt[program], __ATOMIC_RELAXED))
            (is_large ? wait_for_receipt : wait_for_receipt_in_budget)(block);
    } else {
        __atomic_fetch_add(&shared->skipped_blocks, 1, __ATOMIC_RELAXED);
    }
    errno = saved;
    return block;
}

static bool post_free(uint32_t block, uint64_t time)
{
    uint32_t number = __atomic_add_fetch(&shared->last_slot, 1, __ATOMIC_RELAXED);
    struct pfl_heap_free_slot *slot = &shared->frees[number % PFL_HEAP_FREE_SLOTS];
    if (!__atomic_compare_exchange_n(&slot->block, &(uint32_t){0}, PFL_HEAP_CLAIMED, false,
                                     __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return false;
    __atomic_fetch_add(&shared->claims, 1, __ATOMIC_RELAXED);
    slot->time = time;
    __atomic_store_n(&slot->block, block, __ATOMIC_RELEASE);
    return true;
}

void recorder_tell_free(uint32_t block)
{
    int saved = errno;
    for (;;) {
        uint32_t round = __atomic_load_n(&shared->round, __ATOMIC_ACQUIRE);
        if (post_free(block, pfl_now()))
            break;
        if (!wait_for_next_round(round)) {
            __atomic_fetch_add(&shared->lost_frees, 1, __ATOMIC_RELAXED);
            break;
        }
    }
    errno = saved;
}
