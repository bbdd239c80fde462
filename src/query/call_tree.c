#include "query/call_tree.h"

#include "base/macros.h"

#include <errno.h>
#include <limits.h>

/* Finds or adds it. 0 without memory. */
static uint32_t child_of(struct pfl_call_tree *tree, uint32_t parent, uint32_t key)
{
    uint64_t both = (uint64_t)parent << 32 | key;
    uint32_t child = (uint32_t)pfl_map_get(&tree->by_parent_and_key, both);
    if (!child && tree->list.count < INT_MAX &&
        pfl_vector_push(&tree->list, (struct pfl_branch){.parent = parent, .key = key}) &&
        pfl_map_set(&tree->by_parent_and_key, both, tree->list.count - 1))
        child = (uint32_t)tree->list.count - 1;
    return child;
}

int pfl_call_tree_add(struct pfl_call_tree *tree, const uint32_t *keys, size_t count,
                      bool backwards, uint64_t weight)
{
    if (!pfl_vector_reserve(&tree->trail, count) ||
        (!tree->list.count && !pfl_vector_push(&tree->list, (struct pfl_branch){0})))
        return -ENOMEM;

    uint32_t at = 0;
    uint32_t *trail = tree->trail.items;
    for (size_t level = 0; level < count; level++) {
        uint32_t key = keys[backwards ? count - 1 - level : level];
        if (level >= tree->trail.count || tree->list.items[trail[level]].key != key) {
            tree->trail.count = 0;
            trail[level] = child_of(tree, at, key);
        }
        if (!(at = trail[level]))
            return -ENOMEM;
    }
    tree->trail.count = count;
    tree->list.items[at].self += weight;
    return (int)at;
}

void pfl_call_tree_sum(struct pfl_call_tree *tree)
{
    pfl_vector_each (branch, &tree->list)
        branch->total = branch->self;
    for (size_t i = tree->list.count; i-- > 1;)
        tree->list.items[tree->list.items[i].parent].total += tree->list.items[i].total;
}

struct sibling {
    uint64_t order;
    uint32_t branch;
};

int pfl_call_tree_link(struct pfl_call_tree *tree, uint64_t least, const uint32_t *ranks)
{
    PFL_VECTOR(struct sibling) siblings = {0};
    if (!pfl_vector_reserve(&siblings, tree->list.count))
        return -ENOMEM;
    for (uint32_t i = 1; i < tree->list.count; i++) {
        const struct pfl_branch *branch = &tree->list.items[i];
        if (branch->total >= least)
            siblings.items[siblings.count++] =
                (struct sibling){ranks ? ranks[branch->key] : ~branch->total, i};
    }
    pfl_vector_sort_by_key(&siblings);

    /* Each is inserted at the front of its parent's list, so they are taken in reverse order. */
    for (size_t i = siblings.count; i--;) {
        struct pfl_branch *branch = &tree->list.items[siblings.items[i].branch];
        struct pfl_branch *parent = &tree->list.items[branch->parent];
        branch->next_sibling = parent->first_child;
        parent->first_child = siblings.items[i].branch;
    }
    pfl_vector_free(&siblings);
    return 0;
}

uint32_t pfl_call_tree_next(const struct pfl_call_tree *tree, uint32_t at, size_t *depth)
{
    const struct pfl_branch *list = tree->list.items;
    if (!tree->list.count)
        return 0;
    if (list[at].first_child) {
        ++*depth;
        return list[at].first_child;
    }
    for (; at && !list[at].next_sibling; at = list[at].parent)
        --*depth;
    return list[at].next_sibling;
}

void pfl_call_tree_free(struct pfl_call_tree *tree)
{
    pfl_vector_free(&tree->list);
    pfl_map_free(&tree->by_parent_and_key);
    pfl_vector_free(&tree->trail);
}
