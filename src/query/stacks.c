#include "query/stacks.h"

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
    struct pfl_pool texts;
    PFL_VECTOR(uint32_t) by_text;  /* the first label that has it */
    PFL_VECTOR(uint32_t) by_label; /* the first label that has the same text */
    PFL_VECTOR(uint32_t) keys;     /* those of the current path */
};

static bool find_keys(const struct pfl_view *view, struct text_merging *merging)
{
    for (uint32_t label = (uint32_t)merging->by_label.count; label < view->labels.list.count;
         label++) {
        const char *text = pfl_view_label(view, label)->text;
        int number = pfl_pool_add(&merging->texts, text, strlen(text));
        if (number < 0 ||
            ((size_t)number == merging->by_text.count &&
             !pfl_vector_push(&merging->by_text, label)) ||
            !pfl_vector_push(&merging->by_label, merging->by_text.items[number]))
            return false;
    }
    if (!merging->by_label.items || !pfl_vector_reserve(&merging->keys, view->path.length))
        return false;
    for (size_t i = 0; i < view->path.length; i++)
        merging->keys.items[i] = merging->by_label.items[view->path.labels[i]];
    return true;
}

int pfl_stacks_merge_by_text(struct pfl_view *view, struct pfl_call_tree *tree, bool by_weight)
{
    const struct pfl_path *path = &view->path;
    struct text_merging merging = {0};
    int result = 0;
    while (result >= 0 && (result = pfl_view_next(view)) > 0)
        result = find_keys(view, &merging)
                     ? pfl_call_tree_add(tree, merging.keys.items, path->length, false,
                                         by_weight ? path->weight : path->samples)
                     : -ENOMEM;
    uint32_t *ranks = result == 0 ? pfl_labels_rank(&view->labels) : NULL;
    result = ranks ? pfl_call_tree_link(tree, 0, ranks) : -ENOMEM;

    free(ranks);
    pfl_vector_free(&merging.keys);
    pfl_vector_free(&merging.by_text);
    pfl_vector_free(&merging.by_label);
    pfl_pool_free(&merging.texts);
    return result;
}
