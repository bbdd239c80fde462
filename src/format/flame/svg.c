/* A profile as a flame graph, coloured as on the page. */
#include "format/flame/graph.h"
#include "format/formats.h"

/* Each kind has a few shades, which tell neighbours apart. */
static const uint32_t shades[PFL_LABEL_KINDS][3] = {
    [PFL_LABEL_USER] = {0xf7b267, 0xf9c784, 0xf4a261},
    [PFL_LABEL_KERNEL] = {0x9ec5f0, 0xb1d1f4, 0x8fb8ea},
    [PFL_LABEL_JIT] = {0x9bd6a0, 0xb0e0b0, 0x8acb98},
    [PFL_LABEL_THREAD] = {0xd5dae0, 0xd5dae0, 0xd5dae0},
    [PFL_LABEL_TRUNCATED] = {0xf28b8b, 0xf28b8b, 0xf28b8b},
    [PFL_LABEL_BLOCKED] = {0xc4b5f0, 0xc4b5f0, 0xc4b5f0},
    [PFL_LABEL_PREEMPTED] = {0x8fd8d8, 0x8fd8d8, 0x8fd8d8},
    [PFL_LABEL_SMALL] = {0xe6e9ed, 0xe6e9ed, 0xe6e9ed},
};

struct drawing {
    const struct pfl_view *view;
    struct pfl_call_tree tree;
};

static void describe(const void *context, uint32_t number, struct pfl_flame_box *box)
{
    const struct drawing *drawing = context;
    const struct pfl_view *view = drawing->view;
    const struct pfl_branch *branch = &drawing->tree.list.items[number];
    const struct pfl_label *label = pfl_view_label(view, branch->key);
    box->name = label->text;
    box->is_inlined = label->always_inlined;
    box->color = shades[label->kind][pfl_hash_bytes(label->text, strlen(label->text)) % 3];
    if (label->always_inlined) /* halfway to white */
        box->color = (box->color >> 1 & 0x7f7f7f) + 0x808080;
    snprintf(box->details.text, sizeof box->details.text, "%.2f%%, %.40s%s%.200s%s",
             pfl_view_percent(view, branch->total),
             pfl_heading_amount(view->measure, (double)branch->total).text,
             label->frame ? ", in " : "", label->binary, label->always_inlined ? ", inlined" : "");
}

int pfl_write_svg(struct pfl_view *view)
{
    struct drawing drawing = {.view = view};
    struct pfl_words words[] = {pfl_heading_samples(view), pfl_heading_stacks(view),
                                pfl_heading_filters(view)};
    struct pfl_flame flame = {
        .tree = &drawing.tree,
        .lines = {pfl_heading_title(view), words[0].text, words[1].text,
                  *words[2].text ? words[2].text : NULL},
        .describe = describe,
        .context = &drawing,
    };
    int result = pfl_view_grow(view, &drawing.tree, view->options.flags & PERFLET_REPORT_CALLERS);
    uint32_t *ranks = result == 0 ? pfl_labels_rank(&view->labels) : NULL;
    uint64_t least = pfl_flame_least(&drawing.tree);
    result = ranks ? pfl_call_tree_link(&drawing.tree, least, ranks) : -ENOMEM;
    if (result == 0)
        result = pfl_flame_write(view->stream, &flame);
    free(ranks);
    pfl_call_tree_free(&drawing.tree);
    return result;
}
