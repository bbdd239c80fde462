/* A comparison as a differential flame graph. */
#include "format/flame/graph.h"
#include "format/formats.h"
#include "query/diff_heading.h"

#include <math.h>

enum {
    UNCHANGED = 0xe3e6ea,
    MORE = 0xf25c54,
    LESS = 0x5b9cf0,
};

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
    const struct pfl_cost *cost = &diff->paths.items[branch].total;
    double sure = diff->paths.items[branch].verdict.sure;
    double strength = fmin(1, 0.35 + 2 * fabs(sure) / fmax(cost->weight[0], cost->weight[1]));
    box->name = pfl_diff_name(diff, branch);
    box->color = sure == 0 ? UNCHANGED : blend(0xffffff, sure > 0 ? MORE : LESS, strength);
    box->details = pfl_diff_path_words(diff, branch);
}

int pfl_write_diff_graph(struct pfl_diff *diff)
{
    const struct pfl_view *views = diff->views;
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
    if (pfl_diff_link(diff, PFL_MAX(pfl_flame_least(&diff->tree), pfl_view_least(views))) < 0)
        return -ENOMEM;
    if (views->options.format == PERFLET_REPORT_HTML)
        fputs("<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
              "<title>What changed</title>\n<body style=\"margin: 0\">\n",
              views->stream);
    return pfl_flame_write(views->stream, &flame);
}
