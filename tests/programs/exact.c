/*
 * Writes `watched`, calls probed() and calls getppid() 1,000 times each: in the main thread, in
 * three more threads, and in two children that each have a thread of their own. That is 8,000.
 */
#include "program.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

volatile long watched;

FRAME void probed(long value)
{
    watched = value;
}

static void *work(void *unused)
{
    for (int i = 0; i < 1000; i++)
        probed(getppid());
    return unused;
}

static void work_with_threads(int count)
{
    pthread_t threads[3];
    for (int i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, NULL) != 0)
            _exit(1);
    work(NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

int main(void)
{
    for (int i = 0; i < 2; i++) {
        if (fork() == 0) {
            work_with_threads(1);
            _exit(0);
        }
    }
    work_with_threads(3);
    while (wait(NULL) > 0)
        ;
    return 0;
}
