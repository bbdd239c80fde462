/* What the formats share: the chosen stacks of a profile, weighed, as paths of labels. */
#ifndef PFL_QUERY_VIEW_H
#define PFL_QUERY_VIEW_H

#include "query/call_tree.h"
#include "query/filter.h"
#include "query/measure.h"
#include "query/quote.h"
#include "query/sort_keys.h"

#include <perflet/report.h>

#include <errno.h>
#include <inttypes.h>

/* What a format wants of a view. */
enum pfl_view_flag {
    PFL_VIEW_THREADS = 1 << 0,    /* a path starts with its thread's name */
    PFL_VIEW_MARKS = 1 << 1,      /* and has [truncated], [blocked] and [preempted] */
    PFL_VIEW_ALL_EVENTS = 1 << 2, /* stacks of other events come too, with no weight */
    PFL_VIEW_TIMES = 1 << 3,      /* the profile must have them */
    PFL_VIEW_FOR_PEOPLE = 1 << 4, /* by default, a language's plumbing is hidden */
    PFL_VIEW_OWN_WAITS = 1 << 5,  /* the code of a wait ends at the program's own function */
};

/* A label at one address. The sites of inlined calls are consecutive, innermost first. */
struct pfl_view_site {
    uint32_t label;
    uint32_t rank;                     /* an enum pfl_frame_rank, with PFL_VIEW_OWN_WAITS */
    const struct perflet_frame *frame; /* NULL if it is no code */
};

struct pfl_site_range {
    uint32_t first, count;
};

/* What a path can have beside code: the first two before it, and the last after it. */
enum pfl_path_mark {
    PFL_MARK_THREAD,
    PFL_MARK_TRUNCATED,
    PFL_MARK_WAIT,
};

struct pfl_path {
    size_t stack; /* its index in the profile */
    const struct pfl_stack_key *key;
    uint64_t samples, weight;
    const uint32_t *labels, *sites; /* outermost first */
    size_t length;
    size_t exact_from; /* the code before this is inferred */
    uint32_t leaf; /* the site of the innermost function, even under [small calls]; or UINT32_MAX */
};

struct pfl_view {
    struct perflet_profile *profile;
    const struct perflet_profile *compared_with; /* or NULL */
    struct perflet_report_options options;
    uint32_t flags; /* enum pfl_view_flag */
    FILE *stream;
    struct pfl_row_sink *sink; /* or NULL */
    struct perflet_error *error;
    struct pfl_arena arena;
    struct perflet_profile *given;  /* what `profile` was, before frames were hidden */
    struct perflet_profile reduced; /* what it is then */

    pfl_measures measures;
    const struct pfl_measure *measure;
    struct pfl_filter filter;
    struct pfl_sort_keys keys;
    struct perflet_summary summary;          /* of what is shown; its period is the weight */
    uint64_t unfiltered, blocked, preempted; /* weights too */
    const char *function; /* the name that the one in the options stands for, or NULL */

    struct pfl_notices notices;

    struct pfl_namesakes namesakes;
    struct pfl_labels labels;
    PFL_VECTOR(struct pfl_view_site) sites;
    struct pfl_site_range *ranges;        /* by location; empty until a path has it */
    uint32_t *thread_sites;               /* by the profile's key: the site + 1, or 0 */
    uint32_t mark_sites[PFL_LABEL_KINDS]; /* likewise */
    uint32_t *callers;                    /* see recursion.h; NULL until it is needed */
    struct pfl_call_tree merged;          /* all paths, if small calls are merged; else empty */

    size_t next_stack;
    struct pfl_path path;
    uint32_t *room; /* the buffer for the path: its labels, and then its sites */
    size_t room_size;
};

/* `view` starts as all zeros but for the fields up to `error`. */
int pfl_view_open(struct pfl_view *view);
void pfl_view_free(struct pfl_view *view);

/* Moves `path` on to the next stack: 1, 0 at the end, or -ENOMEM. After the end it starts again. */
int pfl_view_next(struct pfl_view *view);

/*
 * Likewise, for sums by function or line, in which a stack counts once. The path never ends in
 * [small calls], may lack the repeated calls of a recursion, and has no `exact_from`.
 */
int pfl_view_next_for_sums(struct pfl_view *view);

/* Moves it to a stack that the view shows. Returns 0 or -ENOMEM. */
int pfl_view_visit(struct pfl_view *view, size_t stack);

/* Whether a stack's path may end before its innermost frame. */
bool pfl_view_cuts(const struct pfl_view *view, size_t stack);

/* The site of a stack's mark, -ENOENT if its path has none, or -ENOMEM. */
int pfl_view_mark(struct pfl_view *view, size_t stack, enum pfl_path_mark mark);

int pfl_view_add_sites(struct pfl_view *view, uint32_t location);

/* Those of a location. NULL without memory. */
static inline const struct pfl_site_range *pfl_view_sites(struct pfl_view *view, uint32_t location)
{
    return view->ranges[location].count || pfl_view_add_sites(view, location) == 0
               ? &view->ranges[location]
               : NULL;
}

/* Whether a stack is of an event that the view weighs by. */
static inline bool pfl_view_counts(const struct pfl_view *view, size_t stack)
{
    return view->measure->by_event[pfl_profile_key(view->profile, stack)->event].is_shown;
}

static inline bool pfl_view_shows(const struct pfl_view *view, size_t stack)
{
    return pfl_filter_passes(&view->filter, stack) &&
           ((view->flags & PFL_VIEW_ALL_EVENTS) || pfl_view_counts(view, stack));
}

static inline uint64_t pfl_view_weight(const struct pfl_view *view, size_t stack)
{
    return pfl_view_counts(view, stack)
               ? pfl_measure_weigh(view->measure, pfl_profile_key(view->profile, stack)->event,
                                   view->profile->tallies.items[stack])
               : 0;
}

static inline bool pfl_view_merges(const struct pfl_view *view)
{
    return view->merged.list.count;
}

static inline const char *pfl_thread_name(const struct pfl_stack_key *key)
{
    return *key->comm ? key->comm : "[no name]";
}

static inline const struct pfl_label *pfl_view_label(const struct pfl_view *view, uint32_t label)
{
    return &view->labels.list.items[label];
}

/* What a reader of this view should know, line by line. NULL past the last. */
static inline const char *pfl_view_notice(const struct pfl_view *view, size_t index)
{
    return pfl_notices_get(&view->notices, index);
}

double pfl_view_percent(const struct pfl_view *view, uint64_t weight);

/* The smallest weight that has the least share of the options. */
uint64_t pfl_view_least(const struct pfl_view *view);

#endif
