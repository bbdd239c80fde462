/*
 * A call tree, whose nodes (branches) have numbers as keys. It grows, is summed, and is then put in
 * order. All zeros is an empty one. Failures are -ENOMEM.
 */
#ifndef PFL_QUERY_CALL_TREE_H
#define PFL_QUERY_CALL_TREE_H

#include "base/map.h"
#include "base/vector.h"

/* Branch 0 is above all roots, and a parent comes before its children. */
struct pfl_branch {
    uint32_t parent, key;
    union {
        struct { /* while the tree grows; 0 for none */
            uint32_t last_child, earlier_sibling;
        };
        struct { /* once it is in order; both count from 1, and one that is left out has place 0 */
            uint32_t place, depth;
        };
    };
    uint64_t self;  /* the weight of the paths that end here */
    uint64_t total; /* set by summing */
};

struct pfl_call_tree {
    PFL_VECTOR(struct pfl_branch) list;
    struct pfl_map early_children; /* all but each branch's last two, by parent and key */
    PFL_VECTOR(uint32_t) trail;    /* the branches along the last path */
    PFL_VECTOR(uint32_t) order;    /* the branches by place - 1, and then some zeros */
};

enum {
    PFL_CALL_TREE_LOOKAHEAD = 16,
};

/* Finds or adds a child, in a tree that has had a path, if only an empty one. 0 without memory. */
uint32_t pfl_call_tree_child(struct pfl_call_tree *tree, uint32_t parent, uint32_t key);

/* Adds a path, from its last key to its first if `backwards`. Returns the branch at its end. */
int pfl_call_tree_add(struct pfl_call_tree *tree, const uint32_t *keys, size_t count,
                      bool backwards, uint64_t weight);

/* Call it once. */
void pfl_call_tree_sum(struct pfl_call_tree *tree);

/*
 * Puts the branches whose total is at least `least` in depth-first order. Siblings are in order of
 * `ranks`, which is by key, or heaviest first without them. No path can be added afterwards.
 */
int pfl_call_tree_order(struct pfl_call_tree *tree, uint64_t least, const uint32_t *ranks);

/* The branch after `at` in that order, or 0 at the end. */
static inline uint32_t pfl_call_tree_next(const struct pfl_call_tree *tree, uint32_t at)
{
    if (!tree->order.count)
        return 0;
    const uint32_t *next = &tree->order.items[tree->list.items[at].place];
    __builtin_prefetch(&tree->list.items[next[PFL_CALL_TREE_LOOKAHEAD]]);
    return *next;
}

void pfl_call_tree_free(struct pfl_call_tree *tree);

#endif
