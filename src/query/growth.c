#include "query/growth.h"

/* It holds for the stacks whose frames begin under one branch, such as that of their thread. */
struct pfl_grown_node {
    uint32_t top; /* that branch + 1 */
    uint32_t branch;
};

static bool key_new_sites(struct pfl_growth *growth)
{
    const struct pfl_view *view = growth->view;
    while (growth->key_of_site.count < view->sites.count) {
        const struct pfl_view_site *site = &view->sites.items[growth->key_of_site.count];
        int key = growth->key_of ? growth->key_of(growth->context, site) : (int)site->label;
        if (key < 0 || !pfl_vector_push(&growth->key_of_site, (uint32_t)key))
            return false;
    }
    return true;
}

static int add_whole_path(struct pfl_growth *growth, size_t stack, uint32_t outermost)
{
    const struct pfl_path *path = &growth->view->path;
    if (pfl_view_visit(growth->view, stack) < 0 || !key_new_sites(growth))
        return -ENOMEM;
    size_t length = 0;
    if (outermost != PFL_NO_KEY)
        growth->room[length++] = outermost;
    for (size_t i = 0; growth->key_of_site.items && i < path->length; i++)
        growth->room[length++] = growth->key_of_site.items[path->sites[i]];
    return pfl_call_tree_add(growth->tree, growth->room, length, growth->backwards, 0);
}

/* These move `*at` to a child, and are false without memory. */
static inline bool descend(struct pfl_growth *growth, uint32_t *at, uint32_t site)
{
    return (site < growth->key_of_site.count || key_new_sites(growth)) &&
           growth->key_of_site.items &&
           (*at = pfl_call_tree_child(growth->tree, *at, growth->key_of_site.items[site]));
}

static bool descend_by_mark(struct pfl_growth *growth, uint32_t *at, size_t stack,
                            enum pfl_path_mark mark)
{
    int site = pfl_view_mark(growth->view, stack, mark);
    return site == -ENOENT || (site >= 0 && descend(growth, at, (uint32_t)site));
}

static bool descend_by_frames(struct pfl_growth *growth, uint32_t *at, size_t stack)
{
    const struct pfl_node *nodes = growth->view->profile->nodes.items;
    uint32_t top = *at + 1;
    uint32_t node = pfl_profile_node(growth->view->profile, stack);
    size_t count = 0;
    for (; node && growth->nodes[node].top != top; node = nodes[node - 1].parent)
        growth->room[count++] = node;
    if (node)
        *at = growth->nodes[node].branch;

    while (count) {
        node = growth->room[--count];
        const struct pfl_site_range *sites = pfl_view_sites(growth->view, nodes[node - 1].location);
        if (!sites)
            return false;
        for (uint32_t i = sites->count; i--;)
            if (!descend(growth, at, sites->first + i))
                return false;
        growth->nodes[node] = (struct pfl_grown_node){top, *at};
    }
    return true;
}

static int add_new_frames(struct pfl_growth *growth, size_t stack, uint32_t outermost)
{
    if (!growth->nodes &&
        (pfl_call_tree_add(growth->tree, NULL, 0, false, 0) < 0 ||
         !(growth->nodes = calloc(growth->view->profile->nodes.count + 1, sizeof *growth->nodes))))
        return -ENOMEM;
    uint32_t at = 0;
    bool fits =
        (outermost == PFL_NO_KEY || (at = pfl_call_tree_child(growth->tree, 0, outermost))) &&
        descend_by_mark(growth, &at, stack, PFL_MARK_THREAD) &&
        descend_by_mark(growth, &at, stack, PFL_MARK_TRUNCATED) &&
        descend_by_frames(growth, &at, stack) && descend_by_mark(growth, &at, stack, PFL_MARK_WAIT);
    return fits ? (int)at : -ENOMEM;
}

int pfl_growth_add(struct pfl_growth *growth, size_t stack, uint32_t outermost, uint64_t weight)
{
    if (!growth->room && !(growth->room = calloc(growth->view->room_size + 1, sizeof(uint32_t))))
        return -ENOMEM;
    int branch = growth->backwards || pfl_view_cuts(growth->view, stack)
                     ? add_whole_path(growth, stack, outermost)
                     : add_new_frames(growth, stack, outermost);
    if (branch >= 0)
        growth->tree->list.items[branch].self += weight;
    return branch;
}

int pfl_growth_add_all(struct pfl_growth *growth, bool by_weight)
{
    const struct pfl_view *view = growth->view;
    const struct pfl_tally *tallies = view->profile->tallies.items;
    for (size_t stack = 0; stack < view->profile->tallies.count; stack++)
        if (pfl_view_shows(view, stack) &&
            pfl_growth_add(growth, stack, PFL_NO_KEY,
                           by_weight ? pfl_view_weight(view, stack) : tallies[stack].samples) < 0)
            return -ENOMEM;
    return 0;
}

void pfl_growth_free(struct pfl_growth *growth)
{
    pfl_vector_free(&growth->key_of_site);
    free(growth->nodes);
    free(growth->room);
}

int pfl_grow_labels(struct pfl_view *view, struct pfl_call_tree *tree, bool backwards)
{
    struct pfl_growth growth = {.view = view, .tree = tree, .backwards = backwards};
    int result = pfl_growth_add_all(&growth, true);
    pfl_growth_free(&growth);
    pfl_call_tree_sum(tree);
    return result;
}

int pfl_grow_to_merge(struct pfl_view *view)
{
    if (!(view->options.least_percent > 0))
        return 0;
    struct pfl_call_tree tree = {0};
    int result = pfl_call_tree_add(&tree, NULL, 0, false, 0) ?: pfl_grow_labels(view, &tree, false);
    view->merged = tree;
    return result;
}
