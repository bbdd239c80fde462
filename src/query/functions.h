/* For each function of a view, the weight of its own code, and that with all that it calls. */
#ifndef PFL_QUERY_FUNCTIONS_H
#define PFL_QUERY_FUNCTIONS_H

#include "query/view.h"

struct pfl_function {
    uint32_t label;
    const char *text;
    uint64_t self, total;
    uint64_t samples;                    /* in its own code */
    const struct perflet_frame *hottest; /* of its own lines; NULL if none is known */

    uint64_t order, hottest_weight;
    size_t last_stack; /* that added to `total`, which a recursive function gets only once */
};

typedef PFL_VECTOR(struct pfl_function) pfl_functions;

/* Fills in one for each label, in their order. Returns 0 or -ENOMEM. */
int pfl_functions_add_up(struct pfl_view *view, pfl_functions *functions);

/* Sorts them as the options say, and keeps those to show. */
void pfl_functions_choose(const struct pfl_view *view, pfl_functions *functions);

/* Finds the name that the `function` of the options stands for. Labels of several may have it. */
int pfl_functions_find(struct pfl_view *view, const char **name);

#endif
