/* One line for each distinct stack, sorted, as flame graph tools read them. */
#include "format/folded.h"

#include "format/formats.h"
#include "query/stacks.h"

bool pfl_folded_line_name(struct pfl_folded_line *line, const char *name)
{
    struct pfl_buffer *names = &line->names;
    size_t start = names->size;
    pfl_buffer_put(names, name, strlen(name));

    /* A semicolon separates frames, and there is no way to quote one. */
    for (const char *at = name; !names->failed && (at = strchr(at, ';')); at++)
        names->bytes[start + (size_t)(at - name)] = ':';
    pfl_buffer_put(names, " ", 1);
    return !names->failed && pfl_vector_push(&line->name_ends, names->size);
}

bool pfl_folded_line_set(struct pfl_folded_line *line, const struct pfl_branch *branch)
{
    if (!line->name_ends.items || !pfl_vector_reserve(&line->ends, branch->depth) ||
        !line->ends.items)
        return false;
    line->ends.count = branch->depth - 1;
    line->text.size = line->ends.count ? line->ends.items[line->ends.count - 1] : 0;
    if (line->text.size)
        line->text.bytes[line->text.size - 1] = ';';
    size_t start = branch->key ? line->name_ends.items[branch->key - 1] : 0;
    pfl_buffer_put(&line->text, line->names.bytes + start,
                   line->name_ends.items[branch->key] - start);
    return !line->text.failed && pfl_vector_push(&line->ends, line->text.size);
}

void pfl_folded_line_free(struct pfl_folded_line *line)
{
    pfl_buffer_free(&line->text);
    pfl_vector_free(&line->ends);
    pfl_buffer_free(&line->names);
    pfl_vector_free(&line->name_ends);
}

int pfl_write_folded(struct pfl_view *view)
{
    bool counts_time = view->measure->has_waits || view->profile->selection;
    struct pfl_call_tree tree = {0};
    struct pfl_folded_line line = {0};
    int result = pfl_stacks_merge_by_text(view, &tree,
                                          counts_time || view->measure->is_bytes ||
                                              (view->options.flags & PERFLET_REPORT_COUNT_PERIOD));
    pfl_vector_each (label, &view->labels.list)
        result = pfl_folded_line_name(&line, label->text) ? result : -ENOMEM;
    for (uint32_t at = 0; result == 0 && (at = pfl_call_tree_next(&tree, at));) {
        const struct pfl_branch *branch = &tree.list.items[at];
        uint64_t count = counts_time ? (branch->self + 500) / 1000 : branch->self;
        if (!pfl_folded_line_set(&line, branch)) {
            result = -ENOMEM;
        } else if (count) {
            fwrite(line.text.bytes, 1, line.text.size, view->stream);
            fprintf(view->stream, "%" PRIu64 "\n", count);
        }
    }
    pfl_folded_line_free(&line);
    pfl_call_tree_free(&tree);
    return result;
}
