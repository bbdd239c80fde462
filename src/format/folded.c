/* One line for each distinct stack, sorted, as flame graph tools read them. */
#include "format/folded.h"

#include "format/formats.h"

bool pfl_folded_line_set(struct pfl_folded_line *line, size_t depth, const char *name)
{
    line->ends.count = depth - 1;
    line->text.size = depth > 1 ? line->ends.items[depth - 2] : 0;
    pfl_buffer_put(&line->text, ";", depth > 1);
    size_t start = line->text.size;
    pfl_buffer_put(&line->text, name, strlen(name));

    /* A semicolon separates frames, and there is no way to quote one. */
    for (const char *at = name; !line->text.failed && (at = strchr(at, ';')); at++)
        line->text.bytes[start + (size_t)(at - name)] = ':';
    return !line->text.failed && pfl_vector_push(&line->ends, line->text.size);
}

void pfl_folded_line_free(struct pfl_folded_line *line)
{
    pfl_buffer_free(&line->text);
    pfl_vector_free(&line->ends);
}

struct folding {
    struct pfl_pool texts;         /* a function that two binaries have is one here */
    PFL_VECTOR(uint32_t) by_label; /* the first label that has the same text */
    PFL_VECTOR(uint32_t) by_text;
    PFL_VECTOR(uint32_t) keys;
    struct pfl_call_tree tree;
    struct pfl_folded_line line;
};

static int add_path(const struct pfl_view *view, struct folding *folding)
{
    for (uint32_t label = (uint32_t)folding->by_label.count; label < view->labels.list.count;
         label++) {
        const char *text = pfl_view_label(view, label)->text;
        int number = pfl_pool_add(&folding->texts, text, strlen(text));
        if (number < 0 ||
            ((size_t)number == folding->by_text.count &&
             !pfl_vector_push(&folding->by_text, label)) ||
            !pfl_vector_push(&folding->by_label, folding->by_text.items[number]))
            return -ENOMEM;
    }

    const struct pfl_path *path = &view->path;
    if (!folding->by_label.items || !pfl_vector_reserve(&folding->keys, path->length))
        return -ENOMEM;
    for (size_t i = 0; i < path->length; i++)
        folding->keys.items[i] = folding->by_label.items[path->labels[i]];
    bool by_weight =
        view->measure->has_waits || (view->options.flags & PERFLET_REPORT_COUNT_PERIOD);
    return pfl_call_tree_add(&folding->tree, folding->keys.items, path->length, false,
                             by_weight ? path->weight : path->samples);
}

static int write_lines(const struct pfl_view *view, struct folding *folding)
{
    size_t depth = 0;
    for (uint32_t at = 0; (at = pfl_call_tree_next(&folding->tree, at, &depth));) {
        const struct pfl_branch *branch = &folding->tree.list.items[at];
        if (!pfl_folded_line_set(&folding->line, depth, pfl_view_label(view, branch->key)->text))
            return -ENOMEM;
        uint64_t count = view->measure->has_waits ? (branch->self + 500) / 1000 : branch->self;
        if (count) {
            fwrite(folding->line.text.bytes, 1, folding->line.text.size, view->stream);
            fprintf(view->stream, " %" PRIu64 "\n", count);
        }
    }
    return 0;
}

int pfl_write_folded(struct pfl_view *view)
{
    struct folding folding = {0};
    int result;
    while ((result = pfl_view_next(view)) > 0 && (result = add_path(view, &folding)) >= 0)
        ;
    uint32_t *ranks = result == 0 ? pfl_labels_rank(&view->labels) : NULL;
    result = ranks ? pfl_call_tree_link(&folding.tree, 0, ranks) : -ENOMEM;
    if (result == 0)
        result = write_lines(view, &folding);

    free(ranks);
    pfl_folded_line_free(&folding.line);
    pfl_call_tree_free(&folding.tree);
    pfl_vector_free(&folding.keys);
    pfl_vector_free(&folding.by_text);
    pfl_vector_free(&folding.by_label);
    pfl_pool_free(&folding.texts);
    return result;
}
