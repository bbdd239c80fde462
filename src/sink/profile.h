/* The sink that adds the samples in a range of time up into a profile. */
#ifndef PFL_SINK_PROFILE_H
#define PFL_SINK_PROFILE_H

#include "sample/group_members.h"
#include "sink/live_blocks.h"
#include "sink/open_spans.h"
#include "sink/sink.h"
#include "sink/stacks.h"

struct pfl_profile_sink {
    struct pfl_sink sink;
    struct perflet_profile_options options;
    bool is_from_file;   /* naming may begin early, and repeats are told by their signatures */
    bool repeats_losses; /* as perf does: once more at the end, as dropped samples */
    uint64_t samples;    /* in the range or not */
    size_t repeats;      /* among the latest of those */
    struct pfl_members members;
    struct pfl_live_blocks live;
    struct pfl_open_spans spans;
    struct pfl_map wait_ends, wait_lengths; /* of each thread's last, if short ones are left out */
    struct pfl_stack_counter counter;
};

/* The events and the cache must outlive it. NULL without memory. */
struct pfl_profile_sink *pfl_profile_sink_open(const struct perflet_event *events, size_t count,
                                               const struct perflet_profile_options *options,
                                               struct pfl_name_cache *names);
void pfl_profile_sink_close(struct pfl_profile_sink *sink);

/* The profile so far. Its origin is the first record's time, unless it is set before that. */
static inline struct perflet_profile *pfl_profile_sink_profile(const struct pfl_profile_sink *sink)
{
    return sink->counter.builder.profile;
}

/* Looks up the names, and hands the profile over. Returns 0 or -ENOMEM. */
int pfl_profile_sink_finish(struct pfl_profile_sink *sink, struct perflet_profile **profile);

#endif
