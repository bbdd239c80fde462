/*
 * Counts samples under the stacks of a profile, whose locations get their names at the end.
 *
 * Generated code may have had several functions at one address. A stack with such addresses is
 * "movable": which stack of the profile it is depends on the sample's time.
 */
#ifndef PFL_SINK_STACKS_H
#define PFL_SINK_STACKS_H

#include "names/cache.h"
#include "profile/builder.h"
#include "profile/path_batch.h"

struct pfl_movable_stack {
    struct pfl_stack given; /* with addresses for the generated code */
    uint32_t stack;         /* its index in the profile, for the times in `validity` */
    struct pfl_validity validity;
};

/* A sample that is still to be counted. */
struct pfl_pending_sample {
    struct pfl_moment moment;
    uint64_t signature;
    int64_t found; /* its stack if it is a repeat; else 0, and it has the batch's next path */
    uint32_t key;
    bool is_movable;
};

struct pfl_pending_batch {
    PFL_VECTOR(struct pfl_pending_sample) samples;
    struct pfl_path_batch paths;
};

struct pfl_signed_stack {
    uint64_t signature;
    int64_t found;
};

/* Starts as all zeros but for the first three and the builder's profile. Failures are -ENOMEM. */
struct pfl_stack_counter {
    struct pfl_name_cache *names;
    /* It is on the thread that empties the rings, which must not wait for a runtime's files. */
    bool postpones_movable;
    bool may_start_threads; /* to build a large tree */
    struct pfl_builder builder;

    PFL_VECTOR(struct pfl_binary *) binaries; /* held; by their position in the profile */
    struct pfl_map by_index;                  /* of those, to the profile's */
    struct pfl_map command_lines;             /* by their pointer, to the number + 1 */
    size_t locations_wanted;                  /* that the cache was told of */

    PFL_VECTOR(struct pfl_movable_stack) movable;
    struct pfl_map movable_numbers; /* by key and node, to the index + 1 */
    struct pfl_buffer postponed;    /* moments of those */
    struct pfl_moment last_postponed;

    struct pfl_signed_stack *signed_stacks; /* recent ones, by their signature; or NULL */

    /* The paths of one batch are being found while the other fills. */
    struct pfl_pending_batch batches[2];
    bool filling; /* its index */
    int64_t last_found;

    struct pfl_recent_location {
        const struct pfl_binary *binary;
        uint64_t offset;
        uint32_t number;
    } recent[1 << 13];
    uint32_t path[PFL_DEEPEST_STACK];
};

void pfl_stack_counter_free(struct pfl_stack_counter *counter);

/*
 * Counts a moment under the sample's stack, as one of `event`, now or with the next few. Its time
 * counts from the profile's origin. `signature` is 0, or stands for the stack from now on.
 */
int pfl_stack_counter_take(struct pfl_stack_counter *counter, const struct pfl_sample *sample,
                           size_t event, struct pfl_moment moment, uint64_t signature);

/* Counts a moment under the stack with a signature, and returns 1; or 0 if it knows none. */
int pfl_stack_counter_repeat(struct pfl_stack_counter *counter, uint64_t signature,
                             struct pfl_moment moment);

/* Counts what is pending. Returns a number above 0 for the last one's stack. */
int64_t pfl_stack_counter_flush(struct pfl_stack_counter *counter);

/* Counts a moment under the stack with such a number, but as one of another event. */
int pfl_stack_counter_add_as(struct pfl_stack_counter *counter, int64_t found, size_t event,
                             struct pfl_moment moment);

/* Lets the cache begin on the binaries that have several locations by now. */
int pfl_stack_counter_look_ahead(struct pfl_stack_counter *counter);

/* After a flush: names every location, and completes the profile. */
int pfl_stack_counter_finish(struct pfl_stack_counter *counter);

#endif
