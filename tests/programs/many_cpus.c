/*
 * Preloaded into the recorder, this shows it a machine of 16 CPUs on which its threads are busy
 * BUSY percent of the time. Its children see the real machine.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long (*real_sysconf)(int);

__attribute__((constructor)) static void stay_here(void)
{
    unsetenv("LD_PRELOAD");
}

long sysconf(int name)
{
    if (!real_sysconf)
        *(void **)&real_sysconf = dlsym(RTLD_NEXT, "sysconf");
    return name == _SC_NPROCESSORS_ONLN ? 16 : real_sysconf(name);
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    const char *busy = clock == CLOCK_THREAD_CPUTIME_ID ? getenv("BUSY") : NULL;
    if (syscall(SYS_clock_gettime, busy ? CLOCK_MONOTONIC : clock, time) < 0)
        return -1;
    if (busy) {
        static uint64_t first;
        uint64_t now = (uint64_t)time->tv_sec * 1000000000 + (uint64_t)time->tv_nsec;
        first = first ? first : now;
        uint64_t used = (now - first) / 100 * strtoul(busy, NULL, 10);
        *time = (struct timespec){(time_t)(used / 1000000000), (long)(used % 1000000000)};
    }
    return 0;
}
