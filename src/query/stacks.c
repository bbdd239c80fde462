#include "query/stacks.h"

#include "query/growth.h"

static int add_stack(const struct pfl_path *path, struct pfl_thread_stacks *stacks)
{
    int branch = pfl_call_tree_add(&stacks->tree, path->labels, path->length, false, 0);
    struct pfl_thread_stack stack = {(uint32_t)branch, path->key->pid, path->key->tid,
                                     (uint32_t)path->exact_from, ""};
    memcpy(stack.comm, path->key->comm, sizeof stack.comm);
    int index = branch < 0 ? branch : pfl_pool_add(&stacks->list, &stack, sizeof stack);
    if (index < 0 ||
        ((size_t)index == stacks->tallies.count &&
         !pfl_vector_push(&stacks->tallies, (struct pfl_tally){0})) ||
        !stacks->tallies.items)
        return -ENOMEM;
    stacks->tallies.items[index].samples += path->samples;
    stacks->tallies.items[index].period += path->weight;
    return 0;
}

int pfl_stacks_add_up(struct pfl_view *view, struct pfl_thread_stacks *stacks)
{
    int result = 0;
    while (result == 0 && (result = pfl_view_next(view)) > 0)
        result = add_stack(&view->path, stacks);
    return result;
}

void pfl_stacks_free(struct pfl_thread_stacks *stacks)
{
    pfl_vector_free(&stacks->tallies);
    pfl_pool_free(&stacks->list);
    pfl_call_tree_free(&stacks->tree);
}

struct text_merging {
    const struct pfl_view *view;
    struct pfl_pool texts;
    PFL_VECTOR(uint32_t) by_text; /* the first label that has it */
};

static int first_with_text(void *context, const struct pfl_view_site *site)
{
    struct text_merging *merging = context;
    const char *text = pfl_view_label(merging->view, site->label)->text;
    int number = pfl_pool_add(&merging->texts, text, strlen(text));
    if (number < 0 ||
        ((size_t)number == merging->by_text.count &&
         !pfl_vector_push(&merging->by_text, site->label)) ||
        !merging->by_text.items)
        return -ENOMEM;
    return (int)merging->by_text.items[number];
}

int pfl_stacks_merge_by_text(struct pfl_view *view, struct pfl_call_tree *tree, bool by_weight)
{
    struct text_merging merging = {.view = view};
    struct pfl_growth growth = {view, tree, first_with_text, .context = &merging};
    int result = pfl_growth_add_all(&growth, by_weight);
    pfl_growth_free(&growth);
    pfl_vector_free(&merging.by_text);
    pfl_pool_free(&merging.texts);

    uint32_t *ranks = result == 0 ? pfl_labels_rank(&view->labels) : NULL;
    result = ranks ? pfl_call_tree_order(tree, 0, ranks) : -ENOMEM;
    free(ranks);
    return result;
}
