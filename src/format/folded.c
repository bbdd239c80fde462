/* One line for each distinct stack, sorted, as flame graph tools read them. */
#include "format/folded.h"

#include "format/formats.h"
#include "query/stacks.h"

bool pfl_folded_line_set(struct pfl_folded_line *line, size_t depth, const char *name)
{
    line->ends.count = depth - 1;
    line->text.size = depth > 1 && line->ends.items ? line->ends.items[depth - 2] : 0;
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

int pfl_write_folded(struct pfl_view *view)
{
    bool counts_time = view->measure->has_waits || view->profile->selection;
    struct pfl_call_tree tree = {0};
    struct pfl_folded_line line = {0};
    int result = pfl_stacks_merge_by_text(view, &tree,
                                          counts_time || view->measure->is_bytes ||
                                              (view->options.flags & PERFLET_REPORT_COUNT_PERIOD));
    size_t depth = 0;
    for (uint32_t at = 0; result == 0 && (at = pfl_call_tree_next(&tree, at, &depth));) {
        const struct pfl_branch *branch = &tree.list.items[at];
        uint64_t count = counts_time ? (branch->self + 500) / 1000 : branch->self;
        if (!pfl_folded_line_set(&line, depth, pfl_view_label(view, branch->key)->text)) {
            result = -ENOMEM;
        } else if (count) {
            fwrite(line.text.bytes, 1, line.text.size, view->stream);
            fprintf(view->stream, " %" PRIu64 "\n", count);
        }
    }
    pfl_folded_line_free(&line);
    pfl_call_tree_free(&tree);
    return result;
}
