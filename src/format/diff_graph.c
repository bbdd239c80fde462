/* A comparison stack by stack: as a differential flame graph, or as folded lines with two counts.
 */
#include "format/flame/graph.h"
#include "format/folded.h"
#include "query/diff.h"

#include <math.h>

enum {
    UNCHANGED = 0xe3e6ea,
    MORE = 0xf25c54,
    LESS = 0x5b9cf0,
};

static int link_by_name(struct pfl_diff *diff, uint64_t least)
{
    struct pfl_labels labels = {0};
    bool fits = true;
    pfl_vector_each (name, &diff->names.entries)
        fits &= pfl_vector_push(&labels.list, (struct pfl_label){.text = name->bytes});
    uint32_t *ranks = fits ? pfl_labels_rank(&labels) : NULL;
    int result = ranks ? pfl_call_tree_link(&diff->tree, least, ranks) : -ENOMEM;
    free(ranks);
    pfl_labels_free(&labels);
    return result;
}

int pfl_write_diff_folded(struct pfl_diff *diff)
{
    const struct pfl_view *view = diff->views;
    double unit = view->measure->is_time ? 1000 : 1;
    struct pfl_folded_line line = {0};
    int result = link_by_name(diff, PFL_MAX(pfl_view_least(view), 1));
    size_t depth = 0;
    for (uint32_t at = 0; result == 0 && (at = pfl_call_tree_next(&diff->tree, at, &depth));) {
        const double *weight = diff->by_branch.items[at].weight;
        if (!pfl_folded_line_set(&line, depth, pfl_diff_name(diff, at)))
            result = -ENOMEM;
        else if (diff->tree.list.items[at].self)
            fprintf(view->stream, "%.*s %.0f %.0f\n", (int)line.text.size, line.text.bytes,
                    weight[0] / unit, weight[1] / unit);
    }
    pfl_folded_line_free(&line);
    return result;
}

static uint32_t blend(uint32_t from, uint32_t to, double part)
{
    uint32_t color = 0;
    for (int shift = 0; shift < 24; shift += 8)
        color |= (uint32_t)((from >> shift & 255) * (1 - part) + (to >> shift & 255) * part)
                 << shift;
    return color;
}

static void describe(const void *context, uint32_t branch, struct pfl_flame_box *box)
{
    const struct pfl_diff *diff = context;
    const struct pfl_measure *measure = diff->views->measure;
    const struct pfl_cost *cost = &diff->by_branch.items[branch];
    const double *whole = diff->noise.whole.weight;
    double sure = pfl_noise_judge(&diff->noise, cost).sure;
    double strength = fmin(1, 0.35 + 2 * fabs(sure) / fmax(cost->weight[0], cost->weight[1]));
    box->name = pfl_diff_name(diff, branch);
    box->color = sure == 0 ? UNCHANGED : blend(0xffffff, sure > 0 ? MORE : LESS, strength);
    snprintf(box->details.text, sizeof box->details.text, "%.40s (%.2f%%) to %.40s (%.2f%%): %s",
             pfl_heading_amount(measure, cost->weight[0]).text, 100 * cost->weight[0] / whole[0],
             pfl_heading_amount(measure, cost->weight[1]).text, 100 * cost->weight[1] / whole[1],
             sure > 0   ? "more"
             : sure < 0 ? "less"
                        : "within noise");
}

int pfl_write_diff_graph(struct pfl_diff *diff)
{
    const struct pfl_view *views = diff->views;
    struct pfl_cost *costs = diff->by_branch.items;
    for (size_t i = diff->tree.list.count; i-- > 1;)
        pfl_cost_add(&costs[diff->tree.list.items[i].parent], &costs[i]);
    pfl_noise_raise_bar(&diff->noise, costs, diff->by_branch.count);

    char lines[2][700];
    for (int run = 0; run < 2; run++)
        snprintf(lines[run], sizeof lines[run], "%s: %.255s, %s", run ? "New" : "Old",
                 pfl_heading_title(&views[run]), pfl_heading_samples(&views[run]).text);
    struct pfl_flame flame = {
        .tree = &diff->tree,
        .lines = {"What changed", lines[0], lines[1],
                  "Red costs more, blue costs less, grey is within noise. Widths are of both runs "
                  "together."},
        .describe = describe,
        .context = diff,
    };
    if (link_by_name(diff, PFL_MAX(pfl_flame_least(&diff->tree), pfl_view_least(views))) < 0)
        return -ENOMEM;
    if (views->options.format == PERFLET_REPORT_HTML)
        fputs("<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
              "<title>What changed</title>\n<body style=\"margin: 0\">\n",
              views->stream);
    return pfl_flame_write(views->stream, &flame);
}
