/* The call tree as indented text: down from each thread, or up from each hot function. */
#include "format/formats.h"
#include "format/text/lines.h"
#include "query/functions.h"
#include "query/growth.h"

enum {
    SHARES_WIDTH = 17,
    TIME_WIDTH = 10,
    ROOM_FOR_A_NAME = 24,
};

static int write_branch(struct pfl_view *view, const struct pfl_branch *branch, const char *margin,
                        size_t depth)
{
    const struct pfl_label *label = pfl_view_label(view, branch->key);
    uint64_t self = branch->self;
    if (view->options.flags & PERFLET_REPORT_CALLERS)
        self = branch->parent || view->function ? 0 : branch->total;

    fprintf(view->stream, "%6.2f%% ", pfl_view_percent(view, branch->total));
    if (self)
        fprintf(view->stream, "%6.2f%%", pfl_view_percent(view, self));
    else
        fprintf(view->stream, "%7s", "");
    size_t used = SHARES_WIDTH;
    if (pfl_measure_title(view->measure))
        used += (size_t)fprintf(view->stream, " %*s", TIME_WIDTH - 1,
                                pfl_heading_amount(view->measure, (double)branch->total).text);

    /* Where the margin would push the name off the terminal, a number gives the depth. */
    size_t width = view->options.width;
    size_t room = width ? PFL_MAX(width, used + ROOM_FOR_A_NAME) - used - ROOM_FOR_A_NAME : depth;
    fprintf(view->stream, "  %.*s", (int)PFL_MIN(depth, room), margin);
    used += PFL_MIN(depth, room);
    if (depth > room)
        used += (size_t)fprintf(view->stream, "%zu ", depth);

    const char *text = label->text;
    if (label->always_inlined && !(text = pfl_arena_format(&view->arena, "%s [inlined]", text)))
        return -ENOMEM;
    pfl_line_end(view, used, text,
                 (struct perflet_report_row){.kind = PERFLET_ROW_ENTRY,
                                             .function = label->frame ? label->text : NULL,
                                             .self = pfl_view_percent(view, self),
                                             .total = pfl_view_percent(view, branch->total),
                                             .depth = depth});
    return 0;
}

static bool has_later_sibling(const struct pfl_call_tree *tree, uint32_t at)
{
    uint32_t depth = tree->list.items[at].depth;
    while ((at = pfl_call_tree_next(tree, at)) && tree->list.items[at].depth > depth)
        ;
    return tree->list.items[at].depth == depth;
}

/* Each level is indented by one column, which has a bar while a sibling is still to come. */
static int write_branches(struct pfl_view *view, const struct pfl_call_tree *tree)
{
    char *margin = calloc(view->room_size + 1, 1);
    int result = margin ? 0 : -ENOMEM;
    for (uint32_t at = 0; result == 0 && (at = pfl_call_tree_next(tree, at));) {
        const struct pfl_branch *branch = &tree->list.items[at];
        result = write_branch(view, branch, margin, branch->depth - 1);
        margin[branch->depth - 1] = branch->parent && has_later_sibling(tree, at) ? '|' : ' ';
    }
    free(margin);
    return result;
}

static void write_footer(const struct pfl_view *view, const struct pfl_call_tree *tree)
{
    uint64_t least = pfl_view_least(view);
    bool lacks_some = false;
    for (size_t i = 1; i < tree->list.count; i++)
        lacks_some |= tree->list.items[i].total < least;
    if (lacks_some)
        pfl_line_footer(view, "(calls below %.3g%% are left out)", view->options.least_percent);
}

int pfl_write_tree(struct pfl_view *view)
{
    bool upwards = view->options.flags & PERFLET_REPORT_CALLERS;
    struct pfl_call_tree tree = {0};
    int result = view->function ? pfl_functions_grow_tree(view, &tree, upwards)
                                : pfl_grow_labels(view, &tree, upwards);
    if (result == 0)
        result = pfl_call_tree_order(&tree, pfl_view_least(view), NULL);
    if (result == 0) {
        pfl_lines_heading(view);
        pfl_line_skip(view);
        int used = fprintf(view->stream, "%7s %7s%*s  ", "Total", "Self",
                           pfl_measure_title(view->measure) ? TIME_WIDTH : 0,
                           pfl_measure_title(view->measure) ?: "");
        pfl_line_end(view, (size_t)used,
                     upwards ? "Function, then its callers" : "Function, then its callees",
                     (struct perflet_report_row){.kind = PERFLET_ROW_TITLES});
        result = write_branches(view, &tree);
        write_footer(view, &tree);
    }
    pfl_call_tree_free(&tree);
    return result;
}
