/*
 * Grows a call tree from the stacks of a view. It remembers the branch of each of the profile's
 * nodes, so a stack costs only those of its frames that no earlier one had. Failures are -ENOMEM.
 */
#ifndef PFL_QUERY_GROWTH_H
#define PFL_QUERY_GROWTH_H

#include "query/view.h"

#define PFL_NO_KEY UINT32_MAX

/* Starts as all zeros but for the first group. */
struct pfl_growth {
    struct pfl_view *view;
    struct pfl_call_tree *tree;
    /* Asked once for each site. Without it, the key is the site's label. */
    int (*key_of)(void *context, const struct pfl_view_site *site);
    void *context;
    bool backwards; /* the innermost frames are the roots */

    PFL_VECTOR(uint32_t) key_of_site;
    struct pfl_grown_node *nodes; /* by number */
    uint32_t *room;
};

/*
 * Returns the branch at which a stack ends, and adds `weight` to that. Unless it is PFL_NO_KEY,
 * `outermost` is put before the stack's path. If the view cuts the stack, its `path` is left there.
 */
int pfl_growth_add(struct pfl_growth *growth, size_t stack, uint32_t outermost, uint64_t weight);

/* Adds each stack that the view shows, with its weight, or else with its count of samples. */
int pfl_growth_add_all(struct pfl_growth *growth, bool by_weight);

/* Leaves the tree. */
void pfl_growth_free(struct pfl_growth *growth);

/* Grows and sums the tree of a view's labels and weights. */
int pfl_grow_labels(struct pfl_view *view, struct pfl_call_tree *tree, bool backwards);

/* From now on, a path ends in [small calls] where it falls below the least share of the options. */
int pfl_grow_to_merge(struct pfl_view *view);

#endif
