/*
 * Events that the kernel does not have, which the recorder works out from those that it has. Each
 * is a row of the table in events.c. Its trigger is an event that is opened for it alone; in the
 * recording, the derived event takes the trigger's place.
 */
#ifndef PFL_DERIVED_DERIVED_H
#define PFL_DERIVED_DERIVED_H

#include "base/notices.h"
#include "sample/sample.h"
#include "tracker/tracker.h"
#include "unwind/unwinder.h"

#include <perflet/recorder.h>
#include <perflet/sampler.h>

/* A derived event at work in a pipeline. */
struct pfl_derivation {
    const struct pfl_derived_event *kind;
    size_t event;                       /* its index, which is the trigger's */
    const struct perf_event_attr *attr; /* of the trigger */
    struct pfl_derivation *previous;    /* the one that was opened before it, or NULL */
    void *state;
    struct pfl_tracker *tracker;
    struct pfl_unwinder *unwinder;
    /* Passes on a sample, whose record has thread, time, period and chain. */
    int (*emit)(struct pfl_derivation *derivation, struct perflet_record *record,
                struct pfl_status status);
    void *context;

    /* It sets these, and the source follows them after each round. */
    bool needs_short_rounds;
    bool wants_rest; /* from the samples of its trigger */
    /* The source sets these: when the trigger was last switched on and off, or 0. */
    uint64_t woke_at, rested_at;
};

enum {
    PFL_TRIGGER_SIZE = 128,
};

/* Failures are those of `emit`, or -ENOMEM. Only `open`, `take_sample` and `close` are needed. */
struct pfl_derived_event {
    const char *name;
    bool is_duration;       /* a sample stands for the `period` nanoseconds up to its time */
    bool is_in_bytes;       /* its period is an amount of memory */
    uint64_t stored_fields; /* PERF_SAMPLE_* bits that its samples have, and its trigger's lack */

    uint64_t recorder_flag;
    const char *trigger;
    uint32_t trigger_type;
    uint64_t trigger_config;
    const char *default_event; /* what to sample beside it, unless the user chose; or NULL */
    uint32_t sampler_flags;
    /*
     * Optional, in place of the three `trigger` fields: writes a trigger whose term name= is this
     * event's name. Or it leaves that empty, and adds a notice, if the event cannot be had.
     */
    void (*choose_trigger)(const struct perflet_recorder_options *options,
                           char trigger[static PFL_TRIGGER_SIZE], struct pfl_notices *notices);
    const char *trigger_filter; /* of a tracepoint, or NULL */
    int (*check)(const struct perflet_recorder_options *options,
                 const struct perflet_target *target, struct perflet_error *error);

    int (*open)(struct pfl_derivation *derivation);
    /* Once the events are open, and before the target starts. */
    int (*prepare)(struct pfl_derivation *derivation,
                   const struct perflet_recorder_options *options, struct perflet_sampler *sampler,
                   struct perflet_error *error);
    /* For a thread of the target that was there at `time`, before the events ran. */
    int (*adopt)(struct pfl_derivation *derivation, const struct pfl_thread *thread, uint64_t time);
    /* Optional: whether a sample of its trigger is worth unwinding. */
    bool (*accepts)(struct pfl_derivation *derivation, const struct perflet_record *sample);
    int (*take_sample)(struct pfl_derivation *derivation, const struct pfl_sample *sample);
    int (*take_record)(struct pfl_derivation *derivation, const struct perflet_record *record);
    /* All records up to `time` have been taken. */
    int (*end_round)(struct pfl_derivation *derivation, uint64_t time, bool is_last);
    /* Optional, after the last round: adds what the user should know. */
    void (*explain)(const struct pfl_derivation *derivation, struct pfl_notices *notices);
    void (*close)(struct pfl_derivation *derivation);
};

enum {
    PFL_DERIVED_COUNT = 4,
};

extern const struct pfl_derived_event *const pfl_derived_events[PFL_DERIVED_COUNT];

/* The row for an event of a recording, which has only its name; or NULL. */
const struct pfl_derived_event *pfl_derived_event_find(const struct perflet_event *event);

#endif
