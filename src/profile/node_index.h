/*
 * Finds the nodes of a profile's tree by their paths, and adds those that are missing.
 *
 * A new path adds a run of nodes, so a node's first child is mostly the next node and needs no
 * entry. One more child is noted with the node, and only the rest are in a hash map.
 */
#ifndef PFL_PROFILE_NODE_INDEX_H
#define PFL_PROFILE_NODE_INDEX_H

#include "profile/profile.h"

enum {
    PFL_LARGE_TREE = 1 << 18, /* nodes, which no longer fit the cache of a core */
};

struct pfl_node_path {
    const uint32_t *locations; /* their numbers, outermost first; 0 makes the call fail */
    uint32_t depth;
    uint32_t node; /* the result: the number of the innermost, or 0 for no depth */
};

/* Starts as all zeros, for a tree without nodes. It is large. */
struct pfl_node_index {
    PFL_VECTOR(uint32_t) other_children; /* by the parent's number; 0 for none */
    struct pfl_map further_children;     /* by parent and location */
    size_t deepest;                      /* of all paths */

    /* The last path. The next ones mostly start the same way. */
    size_t last_depth;
    uint32_t last_locations[PFL_DEEPEST_STACK];
    uint32_t last_nodes[PFL_DEEPEST_STACK + 1]; /* from the root on */
};

void pfl_node_index_free(struct pfl_node_index *index);

/*
 * Sets the node of each path, and returns 0 or -ENOMEM. In a large tree several paths take little
 * longer than one, because their cache misses overlap.
 */
int pfl_node_index_intern(struct pfl_node_index *index, struct perflet_profile *profile,
                          struct pfl_node_path *paths, size_t count);

#endif
