/* Matches the functions of two runs, and adds up what each of them and each path cost in both. */
#ifndef PFL_QUERY_DIFF_COSTS_H
#define PFL_QUERY_DIFF_COSTS_H

#include "query/diff.h"

/* Fills in the functions, the tree and the paths, without verdicts. Returns 0 or -ENOMEM. */
int pfl_diff_add_up(struct pfl_diff *diff);

#endif
