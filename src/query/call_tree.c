#include "query/call_tree.h"

#include <errno.h>
#include <limits.h>

uint32_t pfl_call_tree_child(struct pfl_call_tree *tree, uint32_t parent, uint32_t key)
{
    const struct pfl_branch *list = tree->list.items;
    uint32_t last = list[parent].last_child;
    if (last && list[last].key == key)
        return last;

    /* A new child moves the one before the last into the map. */
    uint32_t before = last ? list[last].earlier_sibling : 0;
    if (before) {
        uint64_t family = (uint64_t)parent << 32;
        uint64_t found =
            list[before].key == key ? before : pfl_map_get(&tree->early_children, family | key);
        if (found || !pfl_map_set(&tree->early_children, family | list[before].key, before))
            return (uint32_t)found;
    }
    uint32_t child = (uint32_t)tree->list.count;
    if (child == INT_MAX ||
        !pfl_vector_push(&tree->list, (struct pfl_branch){
                                          .parent = parent, .key = key, .earlier_sibling = last}))
        return 0;
    return tree->list.items[parent].last_child = child;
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
            trail[level] = pfl_call_tree_child(tree, at, key);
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
    for (size_t i = tree->list.count; i--;) {
        struct pfl_branch *branch = &tree->list.items[i];
        branch->total += branch->self;
        if (i)
            tree->list.items[branch->parent].total += branch->total;
    }
}

struct sibling {
    uint64_t order;
    uint32_t branch;
};

struct ordering {
    struct pfl_branch *list;
    uint64_t least;
    const uint32_t *ranks;
    PFL_VECTOR(struct sibling) siblings;
};

/*
 * The `place` of each child is the number of branches that it stands for, with itself, and becomes
 * its distance from the parent. Returns that number for the parent, or 0 without memory.
 */
static uint32_t space_children(struct ordering *ordering, uint32_t parent)
{
    struct pfl_branch *list = ordering->list;
    ordering->siblings.count = 0;
    for (uint32_t at = list[parent].last_child; at; at = list[at].earlier_sibling) {
        uint64_t order = ordering->ranks ? ordering->ranks[list[at].key] : ~list[at].total;
        if (list[at].total < ordering->least)
            list[at].place = 0;
        else if (!pfl_vector_push(&ordering->siblings, (struct sibling){~order, at}))
            return 0;
    }
    /* They are sorted from the last to the first, so that of two equal ones the older leads. */
    if (ordering->siblings.count > 1)
        pfl_vector_sort_by_key(&ordering->siblings);
    uint32_t size = 1;
    for (size_t i = ordering->siblings.count; i--;) {
        struct pfl_branch *child = &list[ordering->siblings.items[i].branch];
        uint32_t its_size = child->place;
        child->place = size;
        size += its_size;
    }
    return size;
}

/* Two passes along the list are much faster than a walk of a large tree, which misses the cache. */
int pfl_call_tree_order(struct pfl_call_tree *tree, uint64_t least, const uint32_t *ranks)
{
    struct pfl_branch *list = tree->list.items;
    struct ordering ordering = {.list = list, .least = least, .ranks = ranks};
    uint32_t size = 1;
    if (!tree->list.count)
        return 0;
    pfl_map_free(&tree->early_children);
    for (size_t i = tree->list.count; size && i--;)
        size = list[i].place = space_children(&ordering, (uint32_t)i);
    pfl_vector_free(&ordering.siblings);
    if (!size || !pfl_vector_reserve(&tree->order, (size_t)size + PFL_CALL_TREE_LOOKAHEAD))
        return -ENOMEM;

    tree->order.count = size - 1;
    memset(tree->order.items + size - 1, 0, (PFL_CALL_TREE_LOOKAHEAD + 1) * sizeof(uint32_t));
    list[0].place = 0;
    for (uint32_t i = 1; i < tree->list.count; i++) {
        struct pfl_branch *branch = &list[i];
        const struct pfl_branch *parent = &list[branch->parent];
        branch->depth = parent->depth + 1;
        if (branch->place) { /* then its parent, which is no lighter, has one too */
            branch->place += parent->place;
            tree->order.items[branch->place - 1] = i;
        }
    }
    return 0;
}

void pfl_call_tree_free(struct pfl_call_tree *tree)
{
    pfl_vector_free(&tree->list);
    pfl_map_free(&tree->early_children);
    pfl_vector_free(&tree->trail);
    pfl_vector_free(&tree->order);
}
