/* The stacks of a view, added up as far as they look alike. These return 0 or -ENOMEM. */
#ifndef PFL_QUERY_STACKS_H
#define PFL_QUERY_STACKS_H

#include "query/view.h"

/* The stacks of one thread that differ only in their addresses. It is compared as bytes. */
struct pfl_thread_stack {
    uint32_t branch; /* of the tree */
    uint32_t pid, tid;
    uint32_t exact_from;
    char comm[PFL_COMM_SIZE];
};

/* All zeros is an empty list. */
struct pfl_thread_stacks {
    struct pfl_call_tree tree;            /* of labels */
    struct pfl_pool list;                 /* of struct pfl_thread_stack */
    PFL_VECTOR(struct pfl_tally) tallies; /* one for each; its period is the weight */
};

int pfl_stacks_add_up(struct pfl_view *view, struct pfl_thread_stacks *stacks);
void pfl_stacks_free(struct pfl_thread_stacks *stacks);

/*
 * Grows a tree in which labels with the same text are one, even in different binaries, and puts it
 * in order of the texts. It weighs paths by their samples or by their weight.
 */
int pfl_stacks_merge_by_text(struct pfl_view *view, struct pfl_call_tree *tree, bool by_weight);

#endif
