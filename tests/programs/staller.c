/*
 * staller MODE: a program for long recordings.
 *
 *   phases  runs `early` for 0.1 s, makes the file "ready", and runs `late` until "go" exists
 *   stall   runs a fast loop with short sleeps, and once waits 200 ms, in `stall`, halfway through
 *   faults  has three children, one after another, that each touch 4,000 pages in `touch`
 *
 * A second argument makes the stall's loop last that many seconds.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define OUT_OF_LINE __attribute__((noinline))

static volatile unsigned long sink;

static double seconds_of(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

OUT_OF_LINE static void early(void)
{
    for (double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + 0.1;
         seconds_of(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 100000; i++)
            sink += 1;
}

OUT_OF_LINE static void late(void)
{
    while (access("go", F_OK) != 0)
        for (int i = 0; i < 100000; i++)
            sink += 2;
}

OUT_OF_LINE static void stall(void)
{
    usleep(200000);
    sink++;
}

OUT_OF_LINE static void loop(double seconds)
{
    for (double end = seconds_of(CLOCK_MONOTONIC) + seconds; seconds_of(CLOCK_MONOTONIC) < end;) {
        for (int i = 0; i < 10000; i++)
            sink += 3;
        usleep(200);
    }
}

OUT_OF_LINE static void touch(volatile char *page)
{
    *page = 1;
}

static void fault(void)
{
    for (int i = 0; i < 4000; i++) {
        char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        touch(page);
        munmap(page, 1);
        if (i % 40 == 0)
            usleep(1000);
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "phases") == 0) {
        early();
        fclose(fopen("ready", "w"));
        late();
    }
    if (strcmp(mode, "stall") == 0) {
        double seconds = argc > 2 ? strtod(argv[2], NULL) : 1;
        loop(seconds / 2);
        stall();
        loop(seconds / 2);
    }
    for (int i = 0; strcmp(mode, "faults") == 0 && i < 3; i++) {
        if (fork() == 0) {
            fault();
            _exit(0);
        }
        wait(NULL);
    }
    return 0;
}
