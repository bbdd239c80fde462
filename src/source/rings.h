/* A sampler as the source of a pipeline: the thread that empties its rings while the target runs.
 */
#ifndef PFL_SOURCE_RINGS_H
#define PFL_SOURCE_RINGS_H

#include "perfdata/totals.h"
#include "pipeline/pipeline.h"
#include "source/pace.h"

#include <perflet/sampler.h>

#include <pthread.h>

/* The caller sets the first group. The sampler and the pipeline are the thread's while it runs. */
struct pfl_ring_source {
    struct perflet_sampler *sampler;
    struct pfl_pipeline *pipeline;
    size_t threads;        /* that unwind; 0 for as many as it takes */
    const char *file_name; /* for messages */
    bool watches_cpu_time; /* of the target, while it runs */

    size_t most_threads;    /* to which it may grow */
    uint64_t cpu_time;      /* its own, at the last look */
    uint64_t lost, dropped; /* as told by records */
    uint64_t latest;        /* of their times */
    uint64_t next_measurement;
    pthread_mutex_t lock;                /* of the next line */
    struct pfl_cpu_time measured, taken; /* of the target */
    struct pfl_pace pace;
    int stop_fd;    /* written to end the thread */
    int stopped_fd; /* written by the thread if it fails */
    bool has_failed;
    bool running;
    pthread_t thread;
    int result;
    struct perflet_error error;
};

/* Needs pfl_ring_source_free() after a failure too. */
int pfl_ring_source_init(struct pfl_ring_source *source, struct perflet_error *error);
void pfl_ring_source_free(struct pfl_ring_source *source);

int pfl_ring_source_start(struct pfl_ring_source *source, struct perflet_error *error);

static inline bool pfl_ring_source_has_failed(const struct pfl_ring_source *source)
{
    return __atomic_load_n(&source->has_failed, __ATOMIC_RELAXED);
}

/* For any thread: what the target has used since the last call, as far as that is measured. */
struct pfl_cpu_time pfl_ring_source_take_cpu_time(struct pfl_ring_source *source);

/* Stops sampling, takes the last records, accounts for all that was lost, and ends the thread.
 * Returns its first failure. */
int pfl_ring_source_stop(struct pfl_ring_source *source, struct perflet_error *error);

#endif
