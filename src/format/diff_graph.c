/* A comparison as a differential flame graph. */
#include "format/flame/graph.h"
#include "format/formats.h"
#include "query/diff_heading.h"

#include <math.h>

enum {
    UNCHANGED = 0xe3e6ea,
    NOT_COMPARED = 0xf6f7f8,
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

static const char *name_of(const void *context, uint32_t key)
{
    return ((const struct pfl_diff *)context)->functions.items[key].name;
}

static void describe(const void *context, uint32_t branch, struct pfl_flame_box *box)
{
    const struct pfl_diff *diff = context;
    const struct pfl_cost *cost = &diff->paths.items[branch].total;
    double sure = diff->paths.items[branch].verdict.sure;
    double strength = fmin(1, 0.35 + 2 * fabs(sure) / fmax(cost->weight[0], cost->weight[1]));
    if (sure != 0)
        box->color = blend(0xffffff, sure > 0 ? MORE : LESS, strength);
    else
        box->color = diff->paths.items[branch].is_interrupt ? NOT_COMPARED : UNCHANGED;
    box->details = pfl_diff_path_words(diff, branch);
}

int pfl_write_diff_graph(struct pfl_diff *diff)
{
    if (pfl_diff_order(diff, 1) < 0)
        return -ENOMEM;
    struct pfl_flame flame = {
        .tree = &diff->tree,
        .least = pfl_view_least(diff->views),
        .title = "What changed",
        .whole = "both runs",
        .key_count = diff->functions.count,
        .name_of = name_of,
        .describe = describe,
        .context = diff,
    };
    struct pfl_diff_heading heading;
    pfl_diff_heading(diff, &heading);
    for (size_t i = 0; i < heading.count; i++)
        pfl_flame_add_text(&flame, heading.lines[i].title, heading.lines[i].text);
    for (int run = 0; run < 2; run++)
        for (size_t i = 0; pfl_view_notice(&diff->views[run], i); i++)
            pfl_flame_add_text(&flame, run ? "Note on new:" : "Note on old:",
                               pfl_view_notice(&diff->views[run], i));
    pfl_flame_add_text(&flame, "Key:",
                       "red costs more, blue less; grey is within noise; white interrupts are not "
                       "compared. Widths are of both runs together.");
    return pfl_flame_finish(&flame, diff->views->stream);
}
