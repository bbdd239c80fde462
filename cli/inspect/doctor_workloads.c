#include "inspect/doctor_workloads.h"

#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* After a call, this keeps it from becoming a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

enum {
    ROUNDS = 1000000, /* between looks at the clock, whose instructions are then negligible */
};

double workload_cpu_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void loop(unsigned long rounds)
{
#if defined(__x86_64__) || defined(__i386__)
    __asm__ volatile("1: dec %0; jne 1b" : "+r"(rounds)::"cc");
#elif defined(__aarch64__) || defined(__arm__)
    __asm__ volatile("1: subs %0, %0, #1; bne 1b" : "+r"(rounds)::"cc");
#else
    for (; rounds; rounds--)
        __asm__ volatile("" : "+r"(rounds));
#endif
}

uint64_t workload_loop(double seconds)
{
    uint64_t rounds = 0;
    for (double end = workload_cpu_seconds() + seconds; workload_cpu_seconds() < end;
         rounds += ROUNDS)
        loop(ROUNDS);
    return rounds;
}

/* A sanitizer would touch pages of its own. */
__attribute__((no_sanitize("address", "thread"))) bool workload_touch_pages(size_t count)
{
    size_t page = (size_t)getpagesize();
    char *pages =
        mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return false;
    madvise(pages, count * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        ((volatile char *)pages)[i * page] = 1;
    return munmap(pages, count * page) == 0;
}

uintptr_t workload_lone_branch(double seconds)
{
    uintptr_t branch = 0;
#ifdef __x86_64__
    for (double end = workload_cpu_seconds() + seconds; workload_cpu_seconds() < end;) {
        unsigned long rounds = ROUNDS;
        __asm__ volatile("lea 2f(%%rip), %1; 1: dec %0; .rept 40; nop; .endr; 2: jne 1b"
                         : "+r"(rounds), "=&r"(branch)::"cc");
    }
#else
    (void)seconds;
#endif
    return branch;
}

/* Stores the return addresses on its way down. */
// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static void descend(uintptr_t *slot, const uintptr_t *innermost,
                                              unsigned long rounds)
{
    *slot = (uintptr_t)__builtin_return_address(0);
    if (slot == innermost)
        loop(rounds);
    else
        descend(slot - 1, innermost, rounds);
    KEEP_FRAME();
}

void workload_two_stacks(double seconds, struct workload_trail trails[2])
{
    for (double end = workload_cpu_seconds() + seconds; workload_cpu_seconds() < end;) {
        descend(&trails[0].returns[WORKLOAD_DEPTH - 1], trails[0].returns, 3 * ROUNDS / 7);
        descend(&trails[1].returns[WORKLOAD_DEPTH - 1], trails[1].returns, ROUNDS / 7);
    }
}
