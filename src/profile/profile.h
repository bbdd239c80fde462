/*
 * The profile: a tree of code locations, and what each thread's samples add up to in it. It is
 * plain data, and owns no file or thread.
 */
#ifndef PFL_PROFILE_PROFILE_H
#define PFL_PROFILE_PROFILE_H

#include "derived/derived.h"
#include "names/table.h"
#include "perfdata/totals.h"
#include "profile/heap.h"
#include "profile/spans.h"

#include <perflet/profile.h>

struct pfl_profile_binary {
    const char *path; /* the very string that its frames have, once they are named */
    struct pfl_identity identity;
    enum pfl_binary_kind kind;
    uint64_t index;               /* lower for one that was mapped earlier */
    size_t position;              /* in the profile's list */
    struct pfl_name_table *names; /* held; has its frames */
    bool is_unreadable;           /* when it was to be named */
};

struct pfl_location {
    uint64_t offset;
    const struct pfl_profile_binary *binary;
    const struct perflet_frame *frame; /* the innermost; set by naming */
};

/* Nodes are numbered from 1, so that 0 can be the parent of the outermost frames. */
struct pfl_node {
    uint32_t parent, location;
};

/* All but a stack's frames. It is compared as bytes, and has no padding. */
struct pfl_stack_key {
    uint32_t pid, tid;
    uint32_t event;
    uint32_t exact_depth;  /* with an inference: the nodes before it, else UINT32_MAX */
    uint32_t cpu;          /* with PERFLET_PROFILE_CPUS, else UINT32_MAX */
    uint32_t command_line; /* its number + 1, or 0 */
    uint32_t labels;       /* likewise */
    uint8_t truncation, inference;
    uint8_t wait, wait_kind;
    char comm[PFL_COMM_SIZE];
};

/* What samples must share to be added up. */
struct pfl_stack {
    uint32_t node; /* the innermost, or 0 */
    uint32_t key;  /* its number in the profile's pool */
};

struct pfl_tally {
    uint64_t samples, period;
};

/* For a stack whose samples are spans of time. A long wait has several, one after the other. */
struct pfl_wait_tally {
    uint64_t sequels; /* samples that go on with the wait before them */
    uint64_t longest;
    uint64_t last_end, last_length;
};

enum pfl_loss_kind {
    PFL_LOSS_LOST,      /* records that found their ring full */
    PFL_LOSS_DROPPED,   /* samples that were given up for another reason */
    PFL_LOSS_THROTTLED, /* pauses by the kernel */
    PFL_LOSS_KINDS,
};

struct pfl_loss {
    uint64_t time, count;
    enum pfl_loss_kind kind;
};

/* The events that a profile's summaries point to are inside these. */
struct pfl_profile_event {
    struct perflet_event event;
    const struct pfl_derived_event *derived; /* or NULL */
    uint64_t period_outside;                 /* of its samples before and after the range */
};

/* Times count from `origin`. */
struct perflet_profile {
    const char *path;                     /* of the recording, or NULL */
    const char *root, *debug_directories; /* as in its options, or NULL */
    uint32_t flags;
    uint64_t origin;                    /* on the recording's clock */
    uint64_t from, until;               /* the range that was asked for; UINT64_MAX for no end */
    uint64_t duration;                  /* up to the last sample, in that range or not */
    struct pfl_cpu_time cpu_time;       /* of the target; all zeros if unknown, as for a range */
    struct pfl_cpu_time whole_cpu_time; /* that of the whole recording, if this is a range of it */
    uint64_t wall_origin; /* the origin in nanoseconds since 1970, or 0 if that is unknown */
    /*
     * For sums from a store, which have no process or thread ids: the selection in words, and the
     * time that a moment covers, of which it is the middle. Else NULL and 0.
     */
    const char *selection;
    uint64_t step;
    uint64_t shortest_wait; /* shorter ones were left out */
    bool lacks_stacks;      /* they were not read from the store */
    bool is_by_perf;
    bool has_waits; /* one of its events is spans of time */
    struct pfl_arena arena;

    PFL_VECTOR(struct pfl_profile_binary *) binaries;
    PFL_VECTOR(struct pfl_location) locations;
    PFL_VECTOR(struct pfl_node) nodes;
    struct pfl_pool keys; /* of struct pfl_stack_key; mostly far fewer than stacks */
    PFL_VECTOR(struct pfl_stack) stacks;
    PFL_VECTOR(struct pfl_tally) tallies;    /* one for each stack */
    PFL_VECTOR(struct pfl_wait_tally) waits; /* likewise, up to the last stack of a wait */
    PFL_VECTOR(struct perflet_summary) summaries;
    struct pfl_pool command_lines, label_sets;
    struct pfl_buffer moments; /* with PERFLET_PROFILE_TIMES; see moments.h */
    PFL_VECTOR(struct pfl_loss) losses;
    struct pfl_heap heap;
    struct pfl_program_spans spans;

    struct pfl_notices notices; /* about reading and naming */
    struct pfl_notices caveats; /* about its stacks and losses; see caveats.h */

    struct perflet_stack current;
    PFL_VECTOR(const struct perflet_frame *) current_frames; /* has room for the deepest */
};

/* An empty one. NULL without memory. */
struct perflet_profile *pfl_profile_create(uint32_t flags);

/* These copy what they are given, and return 0 or -ENOMEM. Any string may be NULL. */
int pfl_profile_add_event(struct perflet_profile *profile, const struct perflet_event *event);
int pfl_profile_set_paths(struct perflet_profile *profile, const char *path, const char *root,
                          const char *debug_directories);

/* Stores the numbers of the locations on the way to a node, outermost first, and counts them. */
size_t pfl_profile_unroll(const struct perflet_profile *profile, uint32_t node,
                          uint32_t locations[static PFL_DEEPEST_STACK]);

/* The path of the recording, or NULL if the profile is from no file. */
static inline const char *pfl_profile_path(const struct perflet_profile *profile)
{
    return profile->path;
}

/* The directory that stands for the recorded machine's /, or "". */
static inline const char *pfl_profile_root(const struct perflet_profile *profile)
{
    return profile->root ? profile->root : "";
}

static inline const struct pfl_stack_key *pfl_profile_key(const struct perflet_profile *profile,
                                                          size_t stack)
{
    return profile->keys.entries.items[profile->stacks.items[stack].key].bytes;
}

/* The number of a stack's innermost node, or 0 if it has no frames. */
static inline uint32_t pfl_profile_node(const struct perflet_profile *profile, size_t stack)
{
    return profile->stacks.items[stack].node;
}

/* NULL if it was not recorded. */
static inline const char *pfl_profile_command_line(const struct perflet_profile *profile,
                                                   const struct pfl_stack_key *key)
{
    return key->command_line ? profile->command_lines.entries.items[key->command_line - 1].bytes
                             : NULL;
}

/* NULL for none; see base/label_set.h. */
static inline const char *pfl_profile_labels(const struct perflet_profile *profile,
                                             const struct pfl_stack_key *key)
{
    return key->labels ? profile->label_sets.entries.items[key->labels - 1].bytes : NULL;
}

/* Counts samples of a stack as exact, inferred or truncated, as they were recorded. */
static inline void pfl_summary_count(struct perflet_summary *summary,
                                     const struct pfl_stack_key *key, uint64_t samples)
{
    if (key->truncation && key->truncation != PERFLET_TRUNCATION_INFERRED)
        summary->truncated += samples;
    else if (key->inference)
        summary->inferred += samples;
    else
        summary->exact += samples;
}

/* For the event of a profile's summary: whether its samples are spans of time off the CPU. */
static inline bool pfl_is_off_cpu(const struct perflet_event *event)
{
    const struct pfl_derived_event *derived = ((const struct pfl_profile_event *)event)->derived;
    return derived && derived->is_duration;
}

#endif
