/*
 * swarm threads|processes|alone: long_work runs in the main thread, and short_work in 1,000 tasks
 * that live for half a millisecond each; "alone" has no such tasks. Half of the long work comes
 * first, and half is done between the births. Prints the CPU seconds of the two.
 */
#include "program.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TASKS = 1000,
};

static double *short_seconds; /* shared with the children, of which one runs at a time */

static inline __attribute__((always_inline)) double work(double seconds)
{
    double start = thread_seconds();
    FOR_SECONDS(seconds)
    BUSY(100000);
    return thread_seconds() - start;
}

FRAME static double long_work(double seconds)
{
    return work(seconds);
}

FRAME static void *short_work(void *unused)
{
    *short_seconds += work(0.0005);
    return unused;
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    short_seconds = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    double long_seconds = long_work(0.25);
    for (int i = 0; i < TASKS; i++) {
        pthread_t thread;
        if (strcmp(way, "threads") == 0 && pthread_create(&thread, NULL, short_work, NULL) == 0)
            pthread_join(thread, NULL);
        if (strcmp(way, "processes") == 0 && fork() == 0)
            _exit(short_work(NULL) != NULL);
        wait(NULL);
        if (i % 10 == 0)
            long_seconds += long_work(0.0025);
    }
    printf("%f %f\n", long_seconds, *short_seconds);
    return 0;
}
