/* A profile as a flame graph, coloured as on the page. */
#include "format/flame/families.h"
#include "format/flame/graph.h"
#include "format/formats.h"
#include "query/growth.h"

/* Each kind has a few shades, which tell neighbours apart. */
static const uint32_t shades[PFL_LABEL_KINDS][3] = {
    [PFL_LABEL_USER] = {0xf7b267, 0xf9c784, 0xf4a261},
    [PFL_LABEL_KERNEL] = {0x9ec5f0, 0xb1d1f4, 0x8fb8ea},
    [PFL_LABEL_JIT] = {0x9bd6a0, 0xb0e0b0, 0x8acb98},
    [PFL_LABEL_LANGUAGE] = {0x9bd6a0, 0xb0e0b0, 0x8acb98},
    [PFL_LABEL_THREAD] = {0xd5dae0, 0xd5dae0, 0xd5dae0},
    [PFL_LABEL_TRUNCATED] = {0xf28b8b, 0xf28b8b, 0xf28b8b},
    [PFL_LABEL_BLOCKED] = {0xc4b5f0, 0xc4b5f0, 0xc4b5f0},
    [PFL_LABEL_PREEMPTED] = {0x8fd8d8, 0x8fd8d8, 0x8fd8d8},
    [PFL_LABEL_SMALL] = {0xe6e9ed, 0xe6e9ed, 0xe6e9ed},
};

/* Each language has shades of its own instead. */
static const struct {
    const char *binary;
    uint32_t shades[3];
} languages[] = {
    {"[python]", {0x8fdcb4, 0xa6e4c4, 0x7dd3a6}},
    {"[java]", {0xeca6d4, 0xf1b9de, 0xe694ca}},
    {"[javascript]", {0xd3e27f, 0xdde999, 0xc8da69}},
};

static const uint32_t *shades_of(const struct pfl_label *label)
{
    for (size_t i = 0; label->kind == PFL_LABEL_LANGUAGE && i < PFL_COUNT(languages); i++)
        if (strcmp(label->binary, languages[i].binary) == 0)
            return languages[i].shades;
    return shades[label->kind];
}

struct drawing {
    const struct pfl_view *view;
    struct pfl_call_tree tree;
};

static const char *name_of(const void *context, uint32_t key)
{
    return pfl_view_label(((const struct drawing *)context)->view, key)->text;
}

static void describe(const void *context, uint32_t number, struct pfl_flame_box *box)
{
    const struct drawing *drawing = context;
    const struct pfl_view *view = drawing->view;
    const struct pfl_branch *branch = &drawing->tree.list.items[number];
    const struct pfl_label *label = pfl_view_label(view, branch->key);
    box->is_inlined = label->always_inlined;
    box->color = shades_of(label)[pfl_hash_bytes(label->text, strlen(label->text)) % 3];
    if (label->always_inlined) /* halfway to white */
        box->color = (box->color >> 1 & 0x7f7f7f) + 0x808080;
    snprintf(box->details.text, sizeof box->details.text, "%.2f%%, %.40s%s%.200s%s",
             pfl_view_percent(view, branch->total),
             pfl_heading_amount(view->measure, (double)branch->total).text,
             label->frame ? ", in " : "", label->binary, label->always_inlined ? ", inlined" : "");
}

/* The family of a stack's thread comes first, or last if the graph is turned over. */
static int grow(struct pfl_view *view, const struct pfl_families *families,
                struct pfl_call_tree *tree)
{
    struct pfl_growth growth = {view, tree,
                                .backwards = view->options.flags & PERFLET_REPORT_CALLERS};
    const struct pfl_stack_key *last_key = NULL;
    int family = 0;
    int result = 0;
    for (size_t stack = 0; result >= 0 && stack < view->profile->stacks.count; stack++) {
        const struct pfl_stack_key *key = pfl_profile_key(view->profile, stack);
        if (!pfl_view_shows(view, stack))
            continue;
        if (key != last_key)
            family =
                pfl_labels_of_text(&view->labels, PFL_LABEL_THREAD, pfl_family_name(families, key));
        last_key = key;
        result = family < 0 ? family
                            : pfl_growth_add(&growth, stack, (uint32_t)family,
                                             pfl_view_weight(view, stack));
    }
    pfl_growth_free(&growth);
    pfl_call_tree_sum(tree);
    return PFL_MIN(result, 0);
}

static int draw(struct drawing *drawing)
{
    const struct pfl_view *view = drawing->view;
    struct pfl_flame flame = {
        .tree = &drawing->tree,
        .title = pfl_heading_title(view),
        .whole = "all samples",
        .key_count = view->labels.list.count,
        .name_of = name_of,
        .describe = describe,
        .context = drawing,
    };
    pfl_flame_add_text(&flame, pfl_heading_label(view), pfl_heading_samples(view).text);
    pfl_flame_add_text(&flame, "Stacks:", pfl_heading_stacks(view).text);
    pfl_flame_add_text(&flame, "Filter:", pfl_heading_filters(view).text);
    for (size_t i = 0; pfl_view_notice(view, i); i++)
        pfl_flame_add_text(&flame, "Note:", pfl_view_notice(view, i));
    return pfl_flame_finish(&flame, view->stream);
}

int pfl_write_svg(struct pfl_view *view)
{
    struct drawing drawing = {.view = view};
    struct pfl_families families = {0};
    int result = pfl_families_find(&families, view);
    if (result == 0)
        result = grow(view, &families, &drawing.tree);
    uint32_t *ranks = result == 0 ? pfl_labels_rank(&view->labels) : NULL;
    result = ranks ? pfl_call_tree_order(&drawing.tree, 1, ranks) : -ENOMEM;
    if (result == 0)
        result = draw(&drawing);
    free(ranks);
    pfl_call_tree_free(&drawing.tree);
    pfl_families_free(&families);
    return result;
}
