/* perflet's own JSON: the functions, and the stacks as lists of their numbers. */
#include "format/json.h"

#include "format/formats.h"
#include "query/functions.h"
#include "query/heading.h"

void pfl_json_summary(struct pfl_json *json, const struct pfl_view *view)
{
    const struct perflet_summary *summary = &view->summary;
    pfl_json_text(json, "event", view->measure->name);
    pfl_json_text(json, "unit", view->measure->is_time ? "ns" : "");
    pfl_json_number(json, "samples", summary->samples);
    pfl_json_number(json, "weight", summary->period);
    pfl_json_number(json, "exact", summary->exact);
    pfl_json_number(json, "inferred", summary->inferred);
    pfl_json_number(json, "truncated", summary->truncated);
    pfl_json_number(json, "lost", summary->lost);
    pfl_json_text(json, "filters", pfl_heading_filters(view).text);
    pfl_json_open(json, "notices", '[');
    for (size_t i = 0; perflet_profile_notice(view->profile, i); i++)
        pfl_json_text(json, NULL, perflet_profile_notice(view->profile, i));
    pfl_json_close(json, "]");
}

static void write_function(struct pfl_json *json, const struct pfl_view *view,
                           const struct pfl_function *function)
{
    const struct pfl_label *label = pfl_view_label(view, function->label);
    const struct perflet_frame *place = function->hottest ? function->hottest : label->frame;
    pfl_json_open(pfl_json_line(json), NULL, '{');
    pfl_json_number(json, "id", function->label);
    pfl_json_text(json, "name", label->text);
    pfl_json_text(json, "kind", pfl_label_kind_name(label->kind));
    pfl_json_text(json, "binary", place ? place->binary : NULL);
    pfl_json_text(json, "file", place ? place->file : NULL);
    pfl_json_number(json, "line", place ? place->line : 0);
    pfl_json_truth(json, "inlined", label->always_inlined);
    pfl_json_number(json, "samples", function->samples);
    pfl_json_number(json, "self", function->self);
    pfl_json_number(json, "total", function->total);
    pfl_json_close(json, "}");
}

/* Stacks that differ only in their addresses are one here. */
struct stack {
    uint32_t branch, pid, tid, inferred_frames;
    char comm[PFL_COMM_SIZE];
};

struct stacks {
    struct pfl_call_tree tree;
    struct pfl_pool distinct;
    PFL_VECTOR(struct pfl_tally) tallies;
};

static int add_stack(const struct pfl_path *path, struct stacks *stacks)
{
    int branch = pfl_call_tree_add(&stacks->tree, path->labels, path->length, false, 0);
    struct stack stack = {(uint32_t)branch, path->key->pid, path->key->tid,
                          (uint32_t)path->exact_from, ""};
    memcpy(stack.comm, path->key->comm, sizeof stack.comm);
    int index = branch < 0 ? branch : pfl_pool_add(&stacks->distinct, &stack, sizeof stack);
    if (index < 0 ||
        ((size_t)index == stacks->tallies.count &&
         !pfl_vector_push(&stacks->tallies, (struct pfl_tally){0})) ||
        !stacks->tallies.items)
        return -ENOMEM;
    stacks->tallies.items[index].samples += path->samples;
    stacks->tallies.items[index].period += path->weight;
    return 0;
}

static void write_stack(struct pfl_json *json, const struct pfl_view *view,
                        const struct stacks *stacks, size_t index)
{
    const struct stack *stack = stacks->distinct.entries.items[index].bytes;
    pfl_json_open(pfl_json_line(json), NULL, '{');
    pfl_json_number(json, "pid", stack->pid);
    pfl_json_number(json, "tid", stack->tid);
    pfl_json_text(json, "comm", stack->comm);
    pfl_json_number(json, "samples", stacks->tallies.items[index].samples);
    pfl_json_number(json, "weight", stacks->tallies.items[index].period);
    pfl_json_number(json, "exact_from", stack->inferred_frames);

    size_t length = 0;
    for (uint32_t at = stack->branch; at; at = stacks->tree.list.items[at].parent)
        view->room[length++] = stacks->tree.list.items[at].key;
    pfl_json_open(json, "frames", '[');
    for (size_t i = 0; i < length; i++)
        pfl_json_number(json, NULL, view->room[length - 1 - i]);
    pfl_json_close(json, "]}");
}

int pfl_write_json(struct pfl_view *view)
{
    pfl_functions functions = {0};
    struct stacks stacks = {0};
    int result = pfl_functions_add_up(view, &functions);
    while (result == 0 && (result = pfl_view_next(view)) > 0)
        result = add_stack(&view->path, &stacks);

    if (result == 0) {
        struct pfl_json *json = &(struct pfl_json){.stream = view->stream};
        pfl_json_open(json, NULL, '{');
        pfl_json_number(json, "version", 1);
        pfl_json_summary(json, view);
        pfl_json_open(pfl_json_line(json), "functions", '[');
        pfl_vector_each (function, &functions)
            write_function(json, view, function);
        pfl_json_close(json, "]");
        pfl_json_open(pfl_json_line(json), "stacks", '[');
        for (size_t i = 0; i < stacks.tallies.count; i++)
            write_stack(json, view, &stacks, i);
        pfl_json_close(json, "]}\n");
    }
    pfl_vector_free(&functions);
    pfl_vector_free(&stacks.tallies);
    pfl_pool_free(&stacks.distinct);
    pfl_call_tree_free(&stacks.tree);
    return result;
}
