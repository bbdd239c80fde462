/* The profile: a tree of code locations, and what each thread's samples add up to in it. */
#ifndef PFL_PROFILE_PROFILE_H
#define PFL_PROFILE_PROFILE_H

#include "base/buffer.h"
#include "perfdata/names.h"
#include "perfdata/reader.h"
#include "process/tasks.h"

#include <perflet/profile.h>

struct pfl_location {
    uint64_t offset;
    struct pfl_binary *binary;
    const struct perflet_frame *frame; /* the innermost; set by naming */
};

/* Nodes are numbered from 1, so that 0 can be the parent of the outermost frames. */
struct pfl_node {
    uint32_t parent, location;
};

/* What samples must share to be added up. It is compared as bytes, and has no padding. */
struct pfl_stack_key {
    uint32_t node; /* the innermost */
    uint32_t pid, tid;
    uint32_t event;
    uint32_t exact_depth; /* nodes from the innermost on that are not inferred */
    uint16_t truncation, wait;
    char comm[PFL_COMM_SIZE];
};

struct pfl_tally {
    uint64_t samples, period;
};

struct pfl_loss {
    uint64_t time, count;
};

/* Times count from when the recording began. */
struct perflet_profile {
    struct perflet_reader *reader; /* NULL in a live profile */
    struct pfl_binaries binaries;
    struct pfl_name_set names;
    struct pfl_namer *namer; /* while names are being looked up */
    struct pfl_notices notices;
    uint32_t flags;
    uint64_t kernel_text;
    uint64_t from, until; /* the range that was asked for; UINT64_MAX for no end */
    uint64_t duration;    /* up to the last sample, in that range or not */

    PFL_VECTOR(struct pfl_location) locations;
    PFL_VECTOR(struct pfl_node) nodes;
    PFL_VECTOR(struct pfl_stack_key) stack_keys;
    PFL_VECTOR(struct pfl_tally) tallies; /* one for each key */
    PFL_VECTOR(struct perflet_summary) summaries;
    struct pfl_buffer moments; /* these two with PERFLET_PROFILE_TIMES; see moments.h */
    PFL_VECTOR(struct pfl_loss) losses;

    struct perflet_stack current;
    PFL_VECTOR(const struct perflet_frame *) current_frames; /* has room for the deepest */
};

/*
 * Reads a profile, and takes over the reader. If `binaries` is not NULL it takes over those too,
 * with the images that they hold open, and leaves the registry empty.
 */
int pfl_profile_create(struct perflet_reader *reader, struct pfl_binaries *binaries,
                       const struct perflet_profile_options *options,
                       struct perflet_profile **profile, struct perflet_error *error);

/* The phases of that. The last two return 0 or -ENOMEM. */
int pfl_profile_load(struct perflet_profile *profile, const struct perflet_profile_options *options,
                     struct perflet_error *error);
int pfl_profile_name(struct perflet_profile *profile);
int pfl_profile_make_room(struct perflet_profile *profile);

/* Frees the stacks and their tree, and leaves none. */
void pfl_profile_drop_stacks(struct perflet_profile *profile);

/* The path of the recording, or NULL if the profile is from no file. */
static inline const char *pfl_profile_path(const struct perflet_profile *profile)
{
    return profile->reader ? profile->reader->name : NULL;
}

/* The directory that stands for the recorded machine's /, or "". */
static inline const char *pfl_profile_root(const struct perflet_profile *profile)
{
    return profile->binaries.paths->root ?: "";
}

static inline const struct pfl_stack_key *pfl_profile_key(const struct perflet_profile *profile,
                                                          size_t stack)
{
    return &profile->stack_keys.items[stack];
}

/* Counts samples of a stack as exact, inferred or truncated, as they were recorded. */
static inline void pfl_summary_count(struct perflet_summary *summary,
                                     const struct pfl_stack_key *key, uint64_t samples)
{
    if (key->truncation && key->truncation != PERFLET_TRUNCATION_INFERRED)
        summary->truncated += samples;
    else if (key->exact_depth != UINT32_MAX)
        summary->inferred += samples;
    else
        summary->exact += samples;
}

static inline bool pfl_is_off_cpu(const struct perflet_event *event)
{
    return strcmp(event->name, PERFLET_OFF_CPU_EVENT) == 0;
}

#endif
