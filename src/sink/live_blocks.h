/* Pairs a recording's allocations with their frees. What is left becomes the event "live". */
#ifndef PFL_SINK_LIVE_BLOCKS_H
#define PFL_SINK_LIVE_BLOCKS_H

#include "sink/stacks.h"

struct pfl_block_link {
    int64_t stack;   /* as the counter found it, or 0 if it was born outside the range */
    size_t previous; /* the index + 1 of its process's block before it */
    uint32_t number;
};

/* Failures are -ENOMEM. */
struct pfl_live_blocks {
    size_t alloc_event, free_event;          /* SIZE_MAX in a recording without them */
    PFL_VECTOR(struct pfl_block_link) links; /* one for each of the profile's blocks */
    struct pfl_map by_number, last_by_pid;   /* to the index + 1 */
};

void pfl_live_blocks_init(struct pfl_live_blocks *live, const struct perflet_event *events,
                          size_t count);
void pfl_live_blocks_free(struct pfl_live_blocks *live);

/* For a sample of either event. `time` counts from the profile's origin. */
int pfl_live_blocks_take(struct pfl_live_blocks *live, struct pfl_heap *heap,
                         const struct pfl_sample *sample, uint64_t time, int64_t stack);

/* Counts the blocks of the profile's range that are live at its end, and finds the heap's peak. */
int pfl_live_blocks_finish(struct pfl_live_blocks *live, struct pfl_stack_counter *counter);

#endif
