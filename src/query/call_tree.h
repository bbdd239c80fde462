/* A call tree, whose nodes (branches) have numbers as keys. All zeros is empty. Failures are
 * -ENOMEM. */
#ifndef PFL_QUERY_CALL_TREE_H
#define PFL_QUERY_CALL_TREE_H

#include "base/tree_index.h"

/* Branch 0 is above all roots, and a parent comes before its children. */
struct pfl_branch {
    uint32_t parent, key;
    uint32_t first_child, next_sibling; /* 0 for none; set by linking */
    uint64_t self;                      /* the weight of the paths that end here */
    uint64_t total;                     /* set by summing */
};

struct pfl_call_tree {
    PFL_VECTOR(struct pfl_branch) list;
    struct pfl_tree_index index;
    PFL_VECTOR(uint32_t) trail; /* the branches along the last path */
};

/* Adds a path, from its last key to its first if `backwards`. Returns the branch at its end. */
int pfl_call_tree_add(struct pfl_call_tree *tree, const uint32_t *keys, size_t count,
                      bool backwards, uint64_t weight);

void pfl_call_tree_sum(struct pfl_call_tree *tree);

/*
 * Links the branches whose total is at least `least`. Siblings are in order of `ranks`, which is by
 * key, or heaviest first without them. No path can be added afterwards.
 */
int pfl_call_tree_link(struct pfl_call_tree *tree, uint64_t least, const uint32_t *ranks);

/* The linked branch after `at`, parents first, or 0 at the end. Keeps `*depth` up to date. */
uint32_t pfl_call_tree_next(const struct pfl_call_tree *tree, uint32_t at, size_t *depth);

void pfl_call_tree_free(struct pfl_call_tree *tree);

#endif
