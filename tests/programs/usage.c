/*
 * Runs a command, and writes to the file "usage.txt" its wall and CPU seconds and the most memory,
 * in KiB, that the parent has had so far: that of a recorder while it records.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static long parent_peak(void)
{
    char line[256];
    long peak = -1;
    snprintf(line, sizeof line, "/proc/%d/status", getppid());
    FILE *status = fopen(line, "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            peak = strtol(line + 6, NULL, 10);
    if (status)
        fclose(status);
    return peak;
}

int main(int argc, char **argv)
{
    double started = read_clock(CLOCK_MONOTONIC);
    if (argc > 1 && fork() == 0) {
        execvp(argv[1], argv + 1);
        _exit(127);
    }
    int status;
    struct rusage usage;
    if (wait3(&status, 0, &usage) < 0)
        return 2;
    double cpu = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                 (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6 +
                 read_clock(CLOCK_PROCESS_CPUTIME_ID);

    unlink("usage.txt");
    FILE *out = fopen("usage.txt", "w");
    if (!out)
        return 2;
    fprintf(out, "%f %f %ld\n", read_clock(CLOCK_MONOTONIC) - started, cpu, parent_peak());
    fclose(out);
    return status != 0;
}
