#include "query/call_tree.h"

#include "base/macros.h"

#include <errno.h>

/* Finds or adds it. 0 without memory. */
static uint32_t child_of(struct pfl_call_tree *tree, uint32_t parent, uint32_t key)
{
    uint32_t child = pfl_tree_index_find(&tree->index, parent, key);
    if (child || !pfl_vector_reserve(&tree->list, tree->list.count + 1))
        return child;
    child = pfl_tree_index_add(&tree->index, parent, key);
    if (child)
        tree->list.items[tree->list.count++] = (struct pfl_branch){.parent = parent, .key = key};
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

typedef PFL_VECTOR(struct sibling) sibling_list;

static bool sort_children(struct pfl_branch *list, struct pfl_branch *parent, const uint32_t *ranks,
                          sibling_list *siblings)
{
    siblings->count = 0;
    for (uint32_t at = parent->first_child; at; at = list[at].next_sibling)
        if (!pfl_vector_push(siblings,
                             (struct sibling){ranks ? ranks[list[at].key] : ~list[at].total, at}))
            return false;
    pfl_vector_sort_by_key(siblings);
    uint32_t *link = &parent->first_child;
    pfl_vector_each (sibling, siblings) {
        *link = sibling->branch;
        link = &list[sibling->branch].next_sibling;
    }
    *link = 0;
    return true;
}

int pfl_call_tree_link(struct pfl_call_tree *tree, uint64_t least, const uint32_t *ranks)
{
    struct pfl_branch *list = tree->list.items;
    sibling_list siblings = {0};
    bool fits = true;
    pfl_tree_index_free(&tree->index);

    /* Children come after their parent, so its list is whole when its own turn comes. */
    for (size_t i = tree->list.count; fits && i--;) {
        struct pfl_branch *branch = &list[i];
        if (branch->first_child && list[branch->first_child].next_sibling)
            fits = sort_children(list, branch, ranks, &siblings);
        if (i && branch->total >= least) {
            branch->next_sibling = list[branch->parent].first_child;
            list[branch->parent].first_child = (uint32_t)i;
        }
    }
    pfl_vector_free(&siblings);
    return fits ? 0 : -ENOMEM;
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
    pfl_tree_index_free(&tree->index);
    pfl_vector_free(&tree->trail);
}
