/* Usage: crowd WAY COUNT. Has that many of one thing, to show what grows faster than its job. */
#include "program.h"

#include <perflet/span.h>

#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TURNS = 10,
    BLOCKS_PER_CHILD = 200,
    LONG_ARGUMENT = 8000,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;

static void *take_turns(void *unused)
{
    for (int i = 0; i < TURNS; i++) {
        pthread_barrier_wait(&barrier);
        pthread_mutex_lock(&lock);
        BUSY(2000);
        pthread_mutex_unlock(&lock);
        usleep(30000);
    }
    return unused;
}

static void waiters(long count)
{
    pthread_t *threads = calloc((size_t)count, sizeof *threads);
    pthread_barrier_init(&barrier, NULL, (unsigned)count);
    for (long i = 0; i < count; i++)
        if (!threads || pthread_create(&threads[i], NULL, take_turns, NULL))
            errx(1, "cannot start %ld threads", count);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

FRAME static void *allocate(void *previous)
{
    void **block = malloc(sizeof *block);
    if (!block)
        err(1, "malloc");
    *block = previous;
    return block;
}

/* Children come and go while the blocks are live. */
static void blocks(long count)
{
    void **last = NULL;
    for (long i = 0; i < count; i++)
        last = allocate(last);
    for (long i = 0; i < count / BLOCKS_PER_CHILD; i++) {
        if (fork() == 0)
            _exit(!allocate(NULL));
        wait(NULL);
    }
    for (void **previous; last; last = previous) {
        previous = *last;
        free(last);
    }
}

/* Each process has a ring of its own, and all live at once. */
static void markers(long count)
{
    for (long i = 0; i < count; i++) {
        if (fork() != 0)
            continue;
        for (int turn = 0; turn < 2 * TURNS; turn++) {
            perflet_span_begin("request");
            usleep(10000);
            perflet_span_end();
        }
        _exit(0);
    }
    while (wait(NULL) > 0)
        ;
}

/* One after the other, each with a long command line of its own. */
static void commands(long count)
{
    static char argument[LONG_ARGUMENT];
    for (long i = 0; i < count; i++) {
        snprintf(argument, sizeof argument, "%0*ld", LONG_ARGUMENT - 1, i);
        if (fork() == 0)
            _exit(execl("/proc/self/exe", "crowd", "nap", argument, NULL));
        wait(NULL);
    }
}

static void nap(long unused)
{
    (void)unused;
    usleep(3000);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long count);
    } ways[] = {{"waiters", waiters},
                {"blocks", blocks},
                {"markers", markers},
                {"commands", commands},
                {"nap", nap}};
    for (size_t i = 0; argc == 3 && i < sizeof ways / sizeof *ways; i++) {
        if (strcmp(argv[1], ways[i].name) == 0) {
            ways[i].run(strtol(argv[2], NULL, 10));
            return 0;
        }
    }
    return 2;
}
