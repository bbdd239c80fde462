/* perflet's own JSON: the functions, and the stacks as lists of their numbers. */
#include "format/json.h"

#include "format/formats.h"
#include "query/functions.h"
#include "query/groups.h"
#include "query/heading.h"
#include "query/stacks.h"

void pfl_json_summary(struct pfl_json *json, const struct pfl_view *view)
{
    const struct perflet_summary *summary = &view->summary;
    pfl_json_text(json, "event", view->measure->name);
    pfl_json_text(json, "unit",
                  view->measure->is_time    ? "ns"
                  : view->measure->is_bytes ? "bytes"
                                            : "");
    pfl_json_number(json, "samples", summary->samples);
    pfl_json_number(json, "weight", summary->period);
    pfl_json_number(json, "exact", summary->exact);
    pfl_json_number(json, "inferred", summary->inferred);
    pfl_json_number(json, "truncated", summary->truncated);
    pfl_json_number(json, "lost", summary->lost);
    pfl_json_number(json, "dropped", summary->dropped);
    pfl_json_number(json, "throttles", summary->throttles);
    if (view->profile->cpu_time.used)
        pfl_json_number(json, "unsampled", view->profile->cpu_time.unsampled);
    else
        pfl_json_raw(json, "unsampled", "null");
    if (view->measure->is_bytes) {
        pfl_json_number(json, "peak", view->profile->heap.peak.bytes);
        pfl_json_number(json, "peak_time", view->profile->heap.peak.time);
    }
    pfl_json_text(json, "filters", pfl_heading_filters(view).text);
    pfl_json_open(json, "notices", '[');
    for (size_t i = 0; pfl_view_notice(view, i); i++)
        pfl_json_text(json, NULL, pfl_view_notice(view, i));
    pfl_json_close(json, "]");
}

static void write_sums(struct pfl_json *json, const struct pfl_sums *sums)
{
    pfl_json_number(json, "samples", sums->samples);
    pfl_json_number(json, "self", sums->self);
    pfl_json_number(json, "total", sums->total);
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
    write_sums(json, &function->sums);
    pfl_json_close(json, "}");
}

static int write_groups(struct pfl_json *json, struct pfl_view *view)
{
    struct pfl_groups groups = {0};
    int result = pfl_groups_add_up(view, &groups);
    pfl_groups_choose(view, &groups);
    pfl_json_open(pfl_json_line(json), "groups", '[');
    pfl_vector_each (group, &groups.list) {
        pfl_json_open(pfl_json_line(json), NULL, '{');
        for (size_t i = 0; i < view->keys.count; i++)
            pfl_json_text(json, view->keys.names[i], group->cells[i]);
        write_sums(json, &group->sums);
        pfl_json_close(json, "}");
    }
    pfl_json_close(json, "]");
    pfl_groups_free(&groups);
    return result;
}

static void write_stack(struct pfl_json *json, const struct pfl_view *view,
                        const struct pfl_thread_stacks *stacks, size_t index)
{
    const struct pfl_thread_stack *stack = stacks->list.entries.items[index].bytes;
    pfl_json_open(pfl_json_line(json), NULL, '{');
    pfl_json_number(json, "pid", stack->pid);
    pfl_json_number(json, "tid", stack->tid);
    pfl_json_text(json, "comm", stack->comm);
    pfl_json_number(json, "samples", stacks->tallies.items[index].samples);
    pfl_json_number(json, "weight", stacks->tallies.items[index].period);
    pfl_json_number(json, "exact_from", stack->exact_from);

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
    struct pfl_thread_stacks stacks = {0};
    int result = pfl_functions_add_up(view, &functions);
    if (result == 0)
        result = pfl_stacks_add_up(view, &stacks);

    if (result == 0) {
        struct pfl_json *json = &(struct pfl_json){.stream = view->stream};
        pfl_json_open(json, NULL, '{');
        pfl_json_number(json, "version", 1);
        pfl_json_summary(json, view);
        result = view->keys.count ? write_groups(json, view) : 0;
        if (result == 0 && view->measure->has_waits)
            result = pfl_json_waits(json, view);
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
    pfl_stacks_free(&stacks);
    return result;
}
