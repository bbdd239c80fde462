/* A comparison as folded lines with two counts. */
#include "format/folded.h"
#include "format/formats.h"

int pfl_write_diff_folded(struct pfl_diff *diff)
{
    const struct pfl_view *view = diff->views;
    double unit = view->measure->is_time ? 1000 : 1;
    struct pfl_folded_line line = {0};
    int result = pfl_diff_order(diff, PFL_MAX(pfl_view_least(view), 1));
    pfl_vector_each (function, &diff->functions)
        result = pfl_folded_line_name(&line, function->name) ? result : -ENOMEM;
    for (uint32_t at = 0; result == 0 && (at = pfl_call_tree_next(&diff->tree, at));) {
        const double *weight = diff->paths.items[at].self.weight;
        if (!pfl_folded_line_set(&line, &diff->tree.list.items[at]))
            result = -ENOMEM;
        else if (diff->tree.list.items[at].self)
            fprintf(view->stream, "%.*s%.0f %.0f\n", (int)line.text.size, line.text.bytes,
                    weight[0] / unit, weight[1] / unit);
    }
    pfl_folded_line_free(&line);
    return result;
}
