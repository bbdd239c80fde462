/*
 * The samples of a view, grouped by its sort keys. A group's self is that of the stacks whose
 * innermost frame belongs to it, and its total that of the stacks in which any frame does.
 */
#ifndef PFL_QUERY_GROUPS_H
#define PFL_QUERY_GROUPS_H

#include "query/sums.h"

struct pfl_group {
    struct pfl_sums sums;
    const char *cells[PFL_SORT_KEYS]; /* one for each of the view's keys; not yet safe to print */
    const char *function;             /* the text of its label, if that is one of the keys */
};

/* All zeros is an empty list. */
struct pfl_groups {
    PFL_VECTOR(struct pfl_group) list;
    struct pfl_pool cells;
};

/* Returns 0 or -ENOMEM. */
int pfl_groups_add_up(struct pfl_view *view, struct pfl_groups *groups);

/* Sorts them as the options say, and keeps those to show. */
struct pfl_left_out pfl_groups_choose(const struct pfl_view *view, struct pfl_groups *groups);
void pfl_groups_free(struct pfl_groups *groups);

/* The program and its operands, without directories, options and repeats. NULL without memory. */
const char *pfl_command_line_brief(struct pfl_arena *arena, const char *command_line);

#endif
