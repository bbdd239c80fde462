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

struct pfl_movable_stack {
    uint32_t stack; /* its index in the profile, for the times in `validity` */
    struct pfl_validity validity;
};

/* Starts as all zeros but for the first two and the builder's profile. Failures are -ENOMEM. */
struct pfl_stack_counter {
    struct pfl_name_cache *names;
    /* It is on the thread that empties the rings, which must not wait for a runtime's files. */
    bool postpones_movable;
    struct pfl_builder builder;

    PFL_VECTOR(struct pfl_binary *) binaries; /* held; by their position in the profile */
    struct pfl_map by_index;                  /* of those, to the profile's */
    struct pfl_map command_lines;             /* by their pointer, to the number + 1 */
    size_t locations_wanted;                  /* that the cache was told of */

    struct pfl_pool movable_keys;
    PFL_VECTOR(struct pfl_movable_stack) movable; /* one for each of those */
    struct pfl_buffer postponed;                  /* moments of those */
    struct pfl_moment last_postponed;

    struct pfl_recent_location {
        const struct pfl_binary *binary;
        uint64_t offset;
        uint32_t number;
    } recent[1 << 13], last[PFL_DEEPEST_STACK]; /* the latter of the last stack, outermost first */
    uint32_t path[PFL_DEEPEST_STACK];
};

void pfl_stack_counter_free(struct pfl_stack_counter *counter);

/* A number above 0 that stands for the sample's stack as one of `event`, or a failure. */
int64_t pfl_stack_counter_find(struct pfl_stack_counter *counter, const struct pfl_sample *sample,
                               size_t event);

/* That of the same stack as one of another event. */
int64_t pfl_stack_counter_relabel(struct pfl_stack_counter *counter, int64_t found, size_t event);

/* Counts a moment as one of such a stack. Its time counts from the profile's origin. */
int pfl_stack_counter_add(struct pfl_stack_counter *counter, int64_t found,
                          struct pfl_moment moment);

/* Lets the cache begin on the binaries that have several locations by now. */
int pfl_stack_counter_look_ahead(struct pfl_stack_counter *counter);

/* Names every location, and completes the profile. */
int pfl_stack_counter_finish(struct pfl_stack_counter *counter);

#endif
