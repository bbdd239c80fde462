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

/* Runs the statement after it until the thread has used so much more CPU time. */
#define FOR_SECONDS(seconds) \
    for (double end_ = thread_seconds() + (seconds); thread_seconds() < end_;)

static inline double thread_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Some tenths of a millisecond for a million. */
#define BUSY(rounds)                       \
    for (long i_ = 0; i_ < (rounds); i_++) \
    __asm__ volatile("" : "+r"(i_))

#endif
