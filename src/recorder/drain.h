/* The thread that empties the rings into the pipeline while the target runs. */
#ifndef PFL_RECORDER_DRAIN_H
#define PFL_RECORDER_DRAIN_H

#include "recorder/pipeline.h"

#include <pthread.h>

/* The caller sets the first three; the sampler and the pipeline are the thread's while it runs. */
struct pfl_drain {
    struct perflet_sampler *sampler;
    struct pfl_pipeline *pipeline;
    size_t threads;        /* that unwind; 0 for as many as it takes */
    size_t most_threads;   /* to which it may then grow */
    uint64_t cpu_time;     /* its own, at the last look */
    const char *file_name; /* for messages */

    int stop_fd;    /* written to end the thread */
    int stopped_fd; /* written by the thread if it fails */
    bool running;
    pthread_t thread;
    int result;
    struct perflet_error error;
};

/* Needs pfl_drain_free() after a failure too. */
int pfl_drain_init(struct pfl_drain *drain, struct perflet_error *error);
void pfl_drain_free(struct pfl_drain *drain);

int pfl_drain_start(struct pfl_drain *drain, struct perflet_error *error);

/* Stops sampling, takes the last records and ends the thread. Returns its first failure. */
int pfl_drain_stop(struct pfl_drain *drain, struct perflet_error *error);

#endif
