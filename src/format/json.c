/* perflet's own JSON: the functions, and the stacks as lists of their numbers. */
#include "format/json.h"

#include "format/formats.h"
#include "query/functions.h"
#include "query/heading.h"

void pfl_json_text(FILE *stream, const char *name, const char *text)
{
    fprintf(stream, ",\"%s\":%s", name, text ? "" : "null");
    if (text)
        pfl_quote_json(stream, text);
}

void pfl_json_number(FILE *stream, const char *name, uint64_t number)
{
    fprintf(stream, ",\"%s\":%" PRIu64, name, number);
}

void pfl_json_truth(FILE *stream, const char *name, bool truth)
{
    fprintf(stream, ",\"%s\":%s", name, truth ? "true" : "false");
}

void pfl_json_decimal(FILE *stream, size_t index, double number)
{
    double size = number < 0 ? -number : number;
    uint64_t millionths =
        size < 1e12 ? (uint64_t)(size * 1e6 + 0.5) : UINT64_C(1000000000000000000);
    fprintf(stream, "%s%s%" PRIu64, pfl_json_comma(index), number < 0 ? "-" : "",
            millionths / 1000000);
    if (millionths % 1000000)
        fprintf(stream, ".%06" PRIu64, millionths % 1000000);
}

void pfl_json_summary(FILE *stream, const struct pfl_view *view)
{
    const struct perflet_summary *summary = &view->summary;
    pfl_json_text(stream, "event", view->measure->name);
    pfl_json_text(stream, "unit", view->measure->is_time ? "ns" : "");
    pfl_json_number(stream, "samples", summary->samples);
    pfl_json_number(stream, "weight", summary->period);
    pfl_json_number(stream, "exact", summary->exact);
    pfl_json_number(stream, "inferred", summary->inferred);
    pfl_json_number(stream, "truncated", summary->truncated);
    pfl_json_number(stream, "lost", summary->lost);
    pfl_json_text(stream, "filters", pfl_heading_filters(view).text);
    fputs(",\"notices\":[", stream);
    for (size_t i = 0; perflet_profile_notice(view->profile, i); i++) {
        fputs(pfl_json_comma(i), stream);
        pfl_quote_json(stream, perflet_profile_notice(view->profile, i));
    }
    fputc(']', stream);
}

static void write_function(const struct pfl_view *view, const struct pfl_function *function)
{
    FILE *stream = view->stream;
    const struct pfl_label *label = pfl_view_label(view, function->label);
    const struct perflet_frame *place = function->hottest ? function->hottest : label->frame;
    fprintf(stream, "%s\n{\"id\":%" PRIu32, pfl_json_comma(function->label), function->label);
    pfl_json_text(stream, "name", label->text);
    pfl_json_text(stream, "kind", pfl_label_kind_name(label->kind));
    pfl_json_text(stream, "binary", place ? place->binary : NULL);
    pfl_json_text(stream, "file", place ? place->file : NULL);
    pfl_json_number(stream, "line", place ? place->line : 0);
    pfl_json_truth(stream, "inlined", label->always_inlined);
    pfl_json_number(stream, "samples", function->samples);
    pfl_json_number(stream, "self", function->self);
    pfl_json_number(stream, "total", function->total);
    fputc('}', stream);
}

/* Stacks that differ only in their addresses are one here. */
struct stack {
    uint32_t branch, pid, tid, inferred_frames;
    char comm[PFL_COMM_SIZE];
};

struct stacks {
    struct pfl_branches tree;
    struct pfl_pool distinct;
    PFL_VECTOR(struct pfl_tally) tallies;
};

static int add_stack(const struct pfl_path *path, struct stacks *stacks)
{
    int branch = pfl_branches_add(&stacks->tree, path->labels, path->length, false, 0);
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

static void write_stack(const struct pfl_view *view, const struct stacks *stacks, size_t index)
{
    FILE *stream = view->stream;
    const struct stack *stack = stacks->distinct.entries.items[index].bytes;
    fprintf(stream, "%s\n{\"pid\":%" PRIu32, pfl_json_comma(index), stack->pid);
    pfl_json_number(stream, "tid", stack->tid);
    pfl_json_text(stream, "comm", stack->comm);
    pfl_json_number(stream, "samples", stacks->tallies.items[index].samples);
    pfl_json_number(stream, "weight", stacks->tallies.items[index].period);
    pfl_json_number(stream, "exact_from", stack->inferred_frames);

    size_t length = 0;
    for (uint32_t at = stack->branch; at; at = stacks->tree.list.items[at].parent)
        view->room[length++] = stacks->tree.list.items[at].key;
    fputs(",\"frames\":[", stream);
    for (size_t i = 0; i < length; i++)
        fprintf(stream, "%s%" PRIu32, pfl_json_comma(i), view->room[length - 1 - i]);
    fputs("]}", stream);
}

int pfl_write_json(struct pfl_view *view)
{
    pfl_functions functions = {0};
    struct stacks stacks = {0};
    int result = pfl_functions_add_up(view, &functions);
    while (result == 0 && (result = pfl_view_next(view)) > 0)
        result = add_stack(&view->path, &stacks);

    if (result == 0) {
        fputs("{\"version\":1", view->stream);
        pfl_json_summary(view->stream, view);
        fputs(",\n\"functions\":[", view->stream);
        pfl_vector_each (function, &functions)
            write_function(view, function);
        fputs("],\n\"stacks\":[", view->stream);
        for (size_t i = 0; i < stacks.tallies.count; i++)
            write_stack(view, &stacks, i);
        fputs("]}\n", view->stream);
    }
    pfl_vector_free(&functions);
    pfl_vector_free(&stacks.tallies);
    pfl_pool_free(&stacks.distinct);
    pfl_branches_free(&stacks.tree);
    return result;
}
