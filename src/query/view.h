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
    PFL_VIEW_THREADS = 1 << 0, /* a path starts with its thread's name */
    PFL_VIEW_MARKS = 1 << 1,   /* and has [truncated], [blocked] and [preempted] */
    PFL_VIEW_MERGE = 1 << 2,   /* and ends in [small calls] where it falls below the least share */
    PFL_VIEW_ALL_EVENTS = 1 << 3, /* stacks of other events come too, with no weight */
    PFL_VIEW_TIMES = 1 << 4,      /* the profile must have them */
    PFL_VIEW_FOR_PEOPLE = 1 << 5, /* by default, a language's plumbing is hidden */
    PFL_VIEW_OWN_WAITS = 1 << 6,  /* the code of a wait ends at the program's own function */
};

/* A label at one address. The sites of inlined calls are consecutive, innermost first. */
struct pfl_view_site {
    uint32_t label;
    uint32_t rank;                     /* an enum pfl_frame_rank, with PFL_VIEW_OWN_WAITS */
    const struct perflet_frame *frame; /* NULL if it is no code */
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
    struct pfl_site_range *spans; /* of sites, by location */
    struct pfl_map text_sites;    /* by label, to the site + 1 */
    struct pfl_call_tree merged;  /* with PFL_VIEW_MERGE: all paths, to know their shares */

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

/* Likewise, but never with [small calls], so that what it adds up is true for every function. */
int pfl_view_next_whole(struct pfl_view *view);

/* Moves it to a stack that the view shows. Returns 0 or -ENOMEM. */
int pfl_view_visit(struct pfl_view *view, size_t stack);
bool pfl_view_shows(const struct pfl_view *view, size_t stack);

/* Adds each path's labels and weight to a tree, and sums that. Returns 0 or -ENOMEM. */
int pfl_view_grow(struct pfl_view *view, struct pfl_call_tree *tree, bool backwards);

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
