/* For each function of a view, the weight of its own code, and that with all that it calls. */
#ifndef PFL_QUERY_FUNCTIONS_H
#define PFL_QUERY_FUNCTIONS_H

#include "query/sums.h"

struct pfl_function {
    struct pfl_sums sums;
    uint32_t label;
    const char *text;
    const struct perflet_frame *hottest; /* of its own lines; NULL if none is known */
    uint64_t hottest_weight;
};

typedef PFL_VECTOR(struct pfl_function) pfl_functions;

/* Fills in one for each label, in their order. Returns 0 or -ENOMEM. */
int pfl_functions_add_up(struct pfl_view *view, pfl_functions *functions);

/* Sorts them as the options say, and keeps those to show. */
struct pfl_left_out pfl_functions_choose(const struct pfl_view *view, pfl_functions *functions);

/*
 * Keeps those that the view's `function` stands for, or else the hottest, each text once. Returns
 * how many more have samples of their own in the latter case.
 */
size_t pfl_functions_choose_to_annotate(const struct pfl_view *view, pfl_functions *functions);

/* Finds the text or the name that the `function` of the options stands for. */
int pfl_functions_find(struct pfl_view *view, const char **name);

/* Adds each stack that has the view's function: from its outermost call down, or its innermost up.
 */
int pfl_functions_grow_tree(struct pfl_view *view, struct pfl_call_tree *tree, bool upwards);

/* Whether the view's current path has its `function`. */
bool pfl_functions_is_on_path(const struct pfl_view *view);

#endif
