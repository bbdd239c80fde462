#ifndef PFL_BASE_THREAD_H
#define PFL_BASE_THREAD_H

#include <pthread.h>
#include <signal.h>

/* Starts a thread that takes none of the application's signals. 0 or a negative errno. */
static inline int pfl_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* its own fault, which would end the process if it were blocked */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return -code;
}

#endif
