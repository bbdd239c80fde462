/* What changed between two profiles. Functions are matched by name, so a rebuild does not matter.
 */
#ifndef PFL_QUERY_DIFF_H
#define PFL_QUERY_DIFF_H

#include "query/noise.h"
#include "query/view.h"

struct pfl_change {
    const char *name;
    struct pfl_cost cost; /* its own, or its total with PERFLET_REPORT_BY_TOTAL */
    struct pfl_change_verdict verdict;
};

/* Starts as all zeros but for `views`: the old and the new, both open. */
struct pfl_diff {
    struct pfl_view *views;
    struct pfl_pool names;
    struct pfl_call_tree tree;             /* of names; it weighs both runs together */
    PFL_VECTOR(struct pfl_cost) by_branch; /* of the paths that end there */

    double interrupts[2]; /* their weight, which counts for no function */

    struct pfl_noise noise;
    PFL_VECTOR(struct pfl_change) changes; /* real ones first, and growth before the rest */
    size_t real_count;
    double growth; /* as for perflet_report_diff() */
};

int pfl_diff_compare(struct pfl_diff *diff);
void pfl_diff_free(struct pfl_diff *diff);

static inline const char *pfl_diff_name(const struct pfl_diff *diff, uint32_t branch)
{
    return diff->names.entries.items[diff->tree.list.items[branch].key].bytes;
}

static inline void pfl_cost_add(struct pfl_cost *sum, const struct pfl_cost *cost)
{
    for (int run = 0; run < 2; run++) {
        sum->weight[run] += cost->weight[run];
        sum->squares[run] += cost->squares[run];
    }
}

/* These return 0 or -ENOMEM. */
int pfl_write_diff_text(struct pfl_diff *diff);
int pfl_write_diff_json(struct pfl_diff *diff);
int pfl_write_diff_folded(struct pfl_diff *diff);
int pfl_write_diff_graph(struct pfl_diff *diff);

#endif
