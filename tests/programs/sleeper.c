/* Waits in known places, and prints how many microseconds each took. */
#include "ways.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static double wall_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

#define TIMED(function)                                                                 \
    do {                                                                                \
        double began = wall_seconds() - thread_seconds();                               \
        function();                                                                     \
        printf(#function " %.0f\n", (wall_seconds() - thread_seconds() - began) * 1e6); \
    } while (0)

FRAME static void long_nap(void)
{
    usleep(300000);
    KEEP_FRAME();
}

FRAME static void short_naps(void)
{
    for (int i = 0; i < 4; i++)
        usleep(25000);
    KEEP_FRAME();
}

FRAME static void naps(void)
{
    TIMED(long_nap);
    middle();
    TIMED(short_naps);
}

FRAME static void take_lock(void)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    KEEP_FRAME();
}

FRAME static void *contender(void *unused)
{
    TIMED(take_lock);
    return unused;
}

FRAME static void locks(void)
{
    pthread_t thread;
    pthread_mutex_lock(&lock);
    pthread_create(&thread, NULL, contender, NULL);
    middle();
    pthread_mutex_unlock(&lock);
    pthread_join(thread, NULL);
}

/* Wall time less CPU time would also count what a hypervisor takes while the thread runs. */
static double seconds_in_queue(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/thread-self/schedstat", "re");
    if (!file)
        return wall_seconds() - thread_seconds();
    const char *space = fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    fclose(file);
    return space ? strtod(space, NULL) / 1e9 : 0;
}

FRAME static void *rival(void *unused)
{
    double before = seconds_in_queue();
    middle();
    printf("middle %.0f\n", (seconds_in_queue() - before) * 1e6);
    return unused;
}

/* Two busy threads on one CPU. */
FRAME static void rivals(void)
{
    cpu_set_t one;
    pthread_t thread;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pthread_create(&thread, NULL, rival, NULL);
    middle();
    pthread_join(thread, NULL);
}

FRAME static void asleep(void)
{
    say_ready();
    sleep(60);
    KEEP_FRAME();
}

MAIN_WITH_WAYS(WAY(naps), WAY(locks), WAY(rivals), WAY(asleep))
