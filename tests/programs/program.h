/* For programs whose true stacks are known. */
#ifndef TESTS_PROGRAMS_PROGRAM_H
#define TESTS_PROGRAMS_PROGRAM_H

#include <time.h>

#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

/* After a call, this keeps it from becoming a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

static inline double thread_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

struct cpu_budget {
    double left, last;
};

/* A virtual CPU can stand still for 100 ms, which counts as CPU time but has no samples. */
static inline int has_time_left(struct cpu_budget *budget)
{
    const double longest_round = 0.02;
    double used = thread_seconds() - budget->last;
    budget->last += used;
    budget->left -= used < longest_round ? used : longest_round;
    return budget->left > 0;
}

/* Runs the statement after it until the thread has used so much more CPU time. */
#define FOR_SECONDS(seconds) \
    for (struct cpu_budget budget_ = {seconds, thread_seconds()}; has_time_left(&budget_);)

/* Some tenths of a millisecond for a million. */
#define BUSY(rounds)                       \
    for (long i_ = 0; i_ < (rounds); i_++) \
    __asm__ volatile("" : "+r"(i_))

#endif
