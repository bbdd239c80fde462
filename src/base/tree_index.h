/*
 * Finds a node of a growing tree by its parent and its key. The root is 0, and the others are
 * numbered in order of arrival. All zeros is a tree of the root alone.
 *
 * Most nodes have one or two children, which the node itself holds. Nodes that are visited together
 * were mostly added together, so this has far fewer cache misses than a hash map of all of them.
 */
#ifndef PFL_BASE_TREE_INDEX_H
#define PFL_BASE_TREE_INDEX_H

#include "base/map.h"
#include "base/vector.h"

struct pfl_tree_link {
    uint32_t keys[2], children[2]; /* 0 for no child */
};

struct pfl_tree_index {
    PFL_VECTOR(struct pfl_tree_link) links;
    struct pfl_map further; /* the other children, by parent and key */
};

/* The child's number, or 0. */
static inline uint32_t pfl_tree_index_find(const struct pfl_tree_index *index, uint32_t parent,
                                           uint32_t key)
{
    if (!index->links.count)
        return 0;
    const struct pfl_tree_link *link = &index->links.items[parent];
    size_t slot = link->keys[0] != key;
    if (link->keys[slot] == key)
        return link->children[slot];
    return link->children[1] ? (uint32_t)pfl_map_get(&index->further, (uint64_t)parent << 32 | key)
                             : 0;
}

/* Adds a child that was not found, and returns its number; or 0 without memory. */
uint32_t pfl_tree_index_add(struct pfl_tree_index *index, uint32_t parent, uint32_t key);
void pfl_tree_index_free(struct pfl_tree_index *index);

#endif
