/*
 * The one way that records take, from rings or from a file: through the tracker, the unwinder and
 * the derived events, to the sinks. A sample is done with before the next record is taken, unless
 * several threads unwind.
 */
#ifndef PFL_PIPELINE_PIPELINE_H
#define PFL_PIPELINE_PIPELINE_H

#include "derived/derived.h"
#include "language/languages.h"
#include "pipeline/batch.h"
#include "sample/frames.h"
#include "sample/stack.h"
#include "sink/sink.h"
#include "tracker/proc_scan.h"
#include "tracker/recheck.h"
#include "tracker/span_rings.h"

/* Starts as all zeros, and must not move. Failures are those of the sinks, or -ENOMEM. */
struct pfl_pipeline {
    struct pfl_tracker tracker;
    struct pfl_proc_scan scan;
    struct pfl_recheck recheck;
    struct pfl_languages languages;
    struct pfl_span_rings spans;
    struct pfl_stack_finder stacks;
    struct pfl_batch batch;
    PFL_VECTOR(const struct perf_event_attr *) attrs; /* of the events, as their records come */
    struct pfl_derivation derivations[PFL_DERIVED_COUNT];
    size_t derivation_count;
    PFL_VECTOR(struct pfl_sink *) sinks;
    bool drops_switches; /* once the derived events have seen them */
    bool is_paused;      /* read and written atomically */
    uint64_t resumed_at; /* earlier samples are left out */
    struct pfl_frame_maker frames;
};

/* `machine` is the `uname -m` of where the records are from. It needs freeing after a failure too.
 */
int pfl_pipeline_init(struct pfl_pipeline *pipeline, const char *machine, bool is_live);
void pfl_pipeline_free(struct pfl_pipeline *pipeline);

/* Adds the next event, which may be the trigger of a `derived` one. These must outlive it. */
int pfl_pipeline_add_event(struct pfl_pipeline *pipeline, const struct perf_event_attr *attr,
                           const struct pfl_derived_event *derived);
int pfl_pipeline_add_sink(struct pfl_pipeline *pipeline, struct pfl_sink *sink);

int pfl_pipeline_take(struct pfl_pipeline *pipeline, const struct perflet_record *record);

/* The rest is for a live pipeline. */

/* Ends the pause. Another thread may call this. */
void pfl_pipeline_resume(struct pfl_pipeline *pipeline);

/* Takes a made-up record that is no sample; a pfl_record_handler. */
int pfl_pipeline_take_made_up(void *pipeline, const struct perflet_record *record);

/* Tells the derived events of a thread of the target that was there at `time`. */
int pfl_pipeline_adopt(struct pfl_pipeline *pipeline, const struct pfl_thread *thread,
                       uint64_t time);

/* Whether records that it has taken must stay in their rings. At the end of a round none must. */
static inline bool pfl_pipeline_holds_records(const struct pfl_pipeline *pipeline)
{
    return pipeline->batch.entries.count;
}

/* Between rounds, adds a thread that helps to unwind. False if there can be no more. */
bool pfl_pipeline_add_thread(struct pfl_pipeline *pipeline);

/* Follows the last record of a round that began at `time`. */
int pfl_pipeline_end_round(struct pfl_pipeline *pipeline, uint64_t time, bool is_last);

/* Between rounds: lets the sinks settle, and evicts the binaries that are no longer needed. */
int pfl_pipeline_settle(struct pfl_pipeline *pipeline, bool is_last);

#endif
