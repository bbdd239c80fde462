/*
 * From the sampler's records to the file's. Each sample is unwound at once, while its ring holds it
 * and its thread is still near; only the small results wait to be put in order.
 */
#ifndef PFL_RECORDER_PIPELINE_H
#define PFL_RECORDER_PIPELINE_H

#include "codec/order.h"
#include "perfdata/writer.h"
#include "profile/live.h"
#include "recorder/batch.h"
#include "recorder/pace.h"
#include "recorder/proc_scan.h"
#include "recorder/stored.h"
#include "recorder/waits.h"

#include <perflet/sampler.h>

struct pfl_pipeline_options {
    uint64_t kept_registers; /* of the sampled user registers, those to store */
    bool keeps_stacks, compresses;
    size_t off_cpu_event; /* the index of the one that samples switches, or SIZE_MAX */
};

/* Starts as all zeros, and needs freeing after a failure too. Failures are negative errnos. */
struct pfl_pipeline {
    struct pfl_pipeline_options options;
    struct pfl_binaries binaries;
    struct pfl_tasks tasks;
    struct pfl_unwinder *unwinder;
    struct pfl_batch batch;
    struct pfl_existing existing;
    struct pfl_waits waits;
    struct pfl_writer writer;
    struct pfl_live *live; /* gets the records instead, unless it is NULL; the pipeline closes it */
    PFL_VECTOR(struct pfl_stored_event) stored;
    PFL_VECTOR(struct perflet_event) events;

    struct pfl_order order; /* of encoded records, which it owns */
    uint64_t settled_time;  /* no record still to come is expected to be earlier */
    uint64_t lost, dropped; /* as told by records */
    struct pfl_pace pace;
    uint64_t scratch[PFL_RECORD_LARGEST / 8];
};

int pfl_pipeline_begin(struct pfl_pipeline *pipeline, const struct perflet_sampler *sampler,
                       struct pfl_pipeline_options options, int fd);
void pfl_pipeline_free(struct pfl_pipeline *pipeline);

/* Takes up what the target was doing before its events began to run, at `time`. */
int pfl_pipeline_attach(struct pfl_pipeline *pipeline, const struct perflet_target *target,
                        uint64_t time, struct perflet_error *error);

/* Takes a record from the sampler. */
int pfl_pipeline_add(struct pfl_pipeline *pipeline, const struct perflet_record *record);

/* Whether records that it has taken must stay in their rings. At the end of a round none must. */
static inline bool pfl_pipeline_holds_records(const struct pfl_pipeline *pipeline)
{
    return pipeline->batch.entries.count;
}

/* Between rounds, adds a thread that helps to unwind. False if there can be no more. */
bool pfl_pipeline_add_thread(struct pfl_pipeline *pipeline);

/* Takes a made-up record that is no sample; a pfl_record_handler. */
int pfl_pipeline_add_made_up(void *pipeline, const struct perflet_record *record);

/* Follows the last record of a round that began at `time`. */
int pfl_pipeline_end_round(struct pfl_pipeline *pipeline, uint64_t time, bool is_last);

/* Writes out the records that were there at the previous call. */
int pfl_pipeline_settle(struct pfl_pipeline *pipeline);

/* Writes out everything, accounts for all that was lost or dropped, and finishes the file. */
int pfl_pipeline_finish(struct pfl_pipeline *pipeline, const struct perflet_sampler_totals *totals,
                        char *const *command_line);

#endif
