/*
 * From the sampler's records to the file's. Each sample is unwound at once, while its ring holds it
 * and its thread is still near; only the small results wait to be put in order.
 */
#ifndef PFL_RECORDER_PIPELINE_H
#define PFL_RECORDER_PIPELINE_H

#include "perfdata/writer.h"
#include "process/tasks.h"
#include "record/order.h"
#include "recorder/pace.h"
#include "unwind/unwinder.h"

#include <perflet/sampler.h>

/* An event as the file describes it: with call chains, and without what they were made from. */
struct pfl_stored_event {
    union perflet_attr attr;
    const struct perf_event_attr *sampled;
    struct perflet_codec *codec;
};

/* Starts as all zeros, and needs freeing after a failure too. Failures are negative errnos. */
struct pfl_pipeline {
    struct pfl_binaries binaries;
    struct pfl_tasks tasks;
    struct pfl_unwinder *unwinder;
    struct pfl_writer writer;
    PFL_VECTOR(struct pfl_stored_event) stored;
    PFL_VECTOR(struct perflet_event) events;

    struct pfl_order order; /* of encoded records, which it owns */
    uint64_t settled_time;  /* no record still to come is expected to be earlier */
    uint64_t lost;          /* as told by LOST records */
    struct pfl_pace pace;
    uint64_t scratch[PFL_RECORD_LARGEST / 8];
};

/* Of the sampled user registers, those in `kept_registers` are stored. */
int pfl_pipeline_begin(struct pfl_pipeline *pipeline, const struct perflet_sampler *sampler,
                       uint64_t kept_registers, int fd);
void pfl_pipeline_free(struct pfl_pipeline *pipeline);

/* Takes a record from the sampler, or one made up in its likeness; a pfl_record_handler. */
int pfl_pipeline_add(void *pipeline, const struct perflet_record *record);

/* Writes out the records that were there at the previous call. */
int pfl_pipeline_settle(struct pfl_pipeline *pipeline);

/* Writes out everything, accounts for `lost` records in all, and finishes the file. */
int pfl_pipeline_finish(struct pfl_pipeline *pipeline, uint64_t lost, char *const *command_line);

#endif
