#include "base/tree_index.h"

#include <limits.h>

uint32_t pfl_tree_index_add(struct pfl_tree_index *index, uint32_t parent, uint32_t key)
{
    if (index->links.count >= INT_MAX || !pfl_vector_reserve(&index->links, index->links.count + 2))
        return 0;
    struct pfl_tree_link *links = index->links.items;
    if (!index->links.count)
        links[index->links.count++] = (struct pfl_tree_link){0};
    uint32_t child = (uint32_t)index->links.count;
    struct pfl_tree_link *link = &links[parent];
    size_t slot = link->children[0] != 0;
    if (!link->children[slot]) {
        link->keys[slot] = key;
        link->children[slot] = child;
    } else if (!pfl_map_set(&index->further, (uint64_t)parent << 32 | key, child)) {
        return 0;
    }
    links[index->links.count++] = (struct pfl_tree_link){0};
    return child;
}

void pfl_tree_index_free(struct pfl_tree_index *index)
{
    pfl_vector_free(&index->links);
    pfl_map_free(&index->further);
}
