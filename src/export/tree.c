/* The call tree as indented text: down from each thread, or up from each hot function. */
#include "export/view.h"

#include <errno.h>

struct branch {
    uint32_t parent, label; /* branch 0 is above all roots */
    uint64_t total, self;
    uint32_t first_child, next_sibling; /* hottest first; 0 for none */
};

struct tree {
    PFL_VECTOR(struct branch) branches;
    struct pfl_map by_parent_and_label;
    PFL_VECTOR(char) margin;
};

static int add_stack(struct pfl_view *view, struct tree *tree)
{
    bool upwards = view->options.flags & PERFLET_REPORT_CALLERS;
    if (pfl_view_add_roots(view) < 0)
        return -ENOMEM;

    uint32_t at = 0;
    for (size_t level = 0; level < view->path.count; level++) {
        size_t position = upwards ? level : view->path.count - 1 - level;
        struct branch added = {.parent = at, .label = view->path.items[position]};
        uint64_t key = (uint64_t)at << 32 | added.label;
        at = (uint32_t)pfl_map_get(&tree->by_parent_and_label, key);
        if (!at) {
            at = (uint32_t)tree->branches.count;
            if (!pfl_vector_push(&tree->branches, added) ||
                !pfl_map_set(&tree->by_parent_and_label, key, at))
                return -ENOMEM;
        }
        tree->branches.items[at].total += view->stack->period;
        tree->branches.items[at].self += position == 0 ? view->stack->period : 0;
    }
    return 0;
}

static int compare_branches(const void *left, const void *right)
{
    const struct branch *a = *(const struct branch *const *)left;
    const struct branch *b = *(const struct branch *const *)right;
    return a->total != b->total ? PFL_COMPARE(a->total, b->total) : PFL_COMPARE(b, a);
}

/* Links the branches to show. Each goes to the front of its list, so the coldest go first. */
static int link_branches(const struct pfl_view *view, struct tree *tree)
{
    PFL_VECTOR(struct branch *) shown = {0};
    if (!pfl_vector_reserve(&shown, tree->branches.count))
        return -ENOMEM;
    for (size_t i = 1; i < tree->branches.count; i++)
        if (pfl_view_percent(view, tree->branches.items[i].total) >= view->options.least_percent)
            shown.items[shown.count++] = &tree->branches.items[i];
    pfl_vector_sort(&shown, compare_branches);

    pfl_vector_each (branch, &shown) {
        struct branch *parent = &tree->branches.items[(*branch)->parent];
        (*branch)->next_sibling = parent->first_child;
        parent->first_child = (uint32_t)(*branch - tree->branches.items);
    }
    pfl_vector_free(&shown);
    return 0;
}

static void write_branch(const struct pfl_view *view, const struct tree *tree,
                         const struct branch *branch)
{
    const struct pfl_label *label = &view->labels.items[branch->label];
    fprintf(view->stream, "%6.2f%% ", pfl_view_percent(view, branch->total));
    if (branch->self)
        fprintf(view->stream, "%6.2f%%  ", pfl_view_percent(view, branch->self));
    else
        fprintf(view->stream, "%7s  ", "");
    fprintf(view->stream, "%.*s%s%s\n", (int)tree->margin.count, tree->margin.items, label->text,
            label->always_inlined ? " [inlined]" : "");
}

/* Each level is indented by one column, which has a bar while a sibling is still to come. */
static int write_branches(const struct pfl_view *view, struct tree *tree)
{
    const struct branch *branches = tree->branches.items;
    if (!pfl_vector_reserve(&tree->margin, tree->branches.count))
        return -ENOMEM;

    for (uint32_t at = branches[0].first_child; at;) {
        write_branch(view, tree, &branches[at]);
        if (branches[at].first_child) {
            bool has_bar = branches[at].next_sibling && branches[at].parent;
            tree->margin.items[tree->margin.count++] = has_bar ? '|' : ' ';
            at = branches[at].first_child;
            continue;
        }
        while (!branches[at].next_sibling && branches[at].parent) {
            at = branches[at].parent;
            tree->margin.count--;
        }
        at = branches[at].next_sibling;
    }
    return 0;
}

int pfl_write_tree(struct pfl_view *view)
{
    struct tree tree = {0};
    int result = pfl_vector_push(&tree.branches, (struct branch){0}) ? 0 : -ENOMEM;
    while (result == 0 && (result = pfl_view_next(view)) > 0)
        result = add_stack(view, &tree);
    if (result == 0)
        result = link_branches(view, &tree);
    if (result == 0) {
        pfl_view_write_heading(view);
        fprintf(view->stream, "\n%7s %7s  Function, then its %s\n", "Total", "Self",
                view->options.flags & PERFLET_REPORT_CALLERS ? "callers" : "callees");
        result = write_branches(view, &tree);
    }
    pfl_vector_free(&tree.branches);
    pfl_map_free(&tree.by_parent_and_label);
    pfl_vector_free(&tree.margin);
    return result;
}
