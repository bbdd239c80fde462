/* The call tree as indented text: down from each thread, or up from each hot function. */
#include "format/formats.h"
#include "query/heading.h"

enum {
    SHARES_WIDTH = 17,
    TIME_WIDTH = 10,
    ROOM_FOR_A_NAME = 24,
};

/* Each stack counts once: from the outermost call of the function down, or the innermost up. */
static int grow_from_function(struct pfl_view *view, struct pfl_call_tree *tree, bool upwards)
{
    const struct pfl_path *path = &view->path;
    int result;
    while ((result = pfl_view_next(view)) > 0) {
        for (size_t skipped = 0; skipped < path->length; skipped++) {
            size_t at = upwards ? path->length - 1 - skipped : skipped;
            const struct pfl_label *label = pfl_view_label(view, path->labels[at]);
            if (!label->frame || strcmp(label->text, view->function) != 0)
                continue;
            if (pfl_call_tree_add(tree, path->labels + (upwards ? 0 : at), path->length - skipped,
                                  upwards, path->weight) < 0)
                return -ENOMEM;
            break;
        }
    }
    pfl_call_tree_sum(tree);
    return result;
}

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
    if (view->measure->has_waits)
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
    pfl_heading_end_row(view, used, text);
    return 0;
}

/* Each level is indented by one column, which has a bar while a sibling is still to come. */
static int write_branches(struct pfl_view *view, const struct pfl_call_tree *tree)
{
    char *margin = calloc(view->room_size + 1, 1);
    int result = margin ? 0 : -ENOMEM;
    size_t depth = 0;
    for (uint32_t at = 0; result == 0 && (at = pfl_call_tree_next(tree, at, &depth));) {
        const struct pfl_branch *branch = &tree->list.items[at];
        result = write_branch(view, branch, margin, depth - 1);
        margin[depth - 1] = branch->next_sibling && branch->parent ? '|' : ' ';
    }
    free(margin);
    return result;
}

int pfl_write_tree(struct pfl_view *view)
{
    bool upwards = view->options.flags & PERFLET_REPORT_CALLERS;
    struct pfl_call_tree tree = {0};
    int result = view->function ? grow_from_function(view, &tree, upwards)
                                : pfl_view_grow(view, &tree, upwards);
    if (result == 0)
        result = pfl_call_tree_link(&tree, pfl_view_least(view), NULL);
    if (result == 0) {
        pfl_heading_write(view);
        int used = fprintf(view->stream, "\n%7s %7s%*s  ", "Total", "Self",
                           view->measure->has_waits ? TIME_WIDTH : 0,
                           view->measure->has_waits ? "Time" : "");
        pfl_heading_end_row(view, (size_t)used - 1,
                            upwards ? "Function, then its callers" : "Function, then its callees");
        result = write_branches(view, &tree);
    }
    pfl_call_tree_free(&tree);
    return result;
}
