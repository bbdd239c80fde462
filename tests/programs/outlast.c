/*
 * outlast SECONDS PID...: sleeps until each process has used so much more CPU time, or has gone.
 * As the command of a recording, it gives as many samples on a busy machine as on an idle one.
 */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Negative if there is no such process. */
static double cpu_seconds(const char *pid)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid((pid_t)strtol(pid, NULL, 10), &clock) || clock_gettime(clock, &used))
        return -1;
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    alarm(60);
    for (int i = 2; i < argc; i++) {
        double used = cpu_seconds(argv[i]);
        double end = used + strtod(argv[1], NULL);
        while (used >= 0 && used < end) {
            usleep(5000);
            used = cpu_seconds(argv[i]);
        }
    }
    return 0;
}
