/* One line for each distinct stack, sorted, as flame graph tools read them. */
#include "export/view.h"

#include <errno.h>
#include <inttypes.h>

struct line {
    const uint32_t *ranks; /* of the labels, outermost first */
    size_t length;
    uint64_t count;
};

struct folding {
    struct pfl_pool paths;
    PFL_VECTOR(struct line) lines;
    PFL_VECTOR(const struct pfl_label *) by_rank;
};

static int collect(struct pfl_view *view, struct folding *folding)
{
    int result;
    while ((result = pfl_view_next(view)) > 0) {
        if (pfl_view_add_roots(view) < 0)
            return -ENOMEM;
        int index = pfl_pool_add(&folding->paths, view->path.items, view->path.count * 4);
        if (index < 0 || ((size_t)index == folding->lines.count &&
                          !pfl_vector_push(&folding->lines, (struct line){0})))
            return -ENOMEM;
        bool by_period = view->options.flags & PERFLET_REPORT_COUNT_PERIOD;
        folding->lines.items[index].count += by_period ? view->stack->period : view->stack->samples;
    }
    return result;
}

static int compare_labels(const void *left, const void *right)
{
    return strcmp((*(const struct pfl_label *const *)left)->text,
                  (*(const struct pfl_label *const *)right)->text);
}

/* Labels with one text, such as a function that two binaries have, get one rank. */
static int rank_paths(const struct pfl_view *view, struct folding *folding)
{
    pfl_vector_each (label, &view->labels)
        if (!pfl_vector_push(&folding->by_rank, label))
            return -ENOMEM;
    pfl_vector_sort(&folding->by_rank, compare_labels);
    uint32_t *ranks = calloc(view->labels.count + 1, sizeof *ranks);
    if (!ranks)
        return -ENOMEM;
    for (uint32_t i = 0, rank = 0; i < folding->by_rank.count; i++) {
        if (compare_labels(&folding->by_rank.items[i], &folding->by_rank.items[rank]) != 0)
            rank = i;
        ranks[folding->by_rank.items[i] - view->labels.items] = rank;
    }

    for (size_t i = 0; i < folding->lines.count; i++) {
        uint32_t *path = folding->paths.entries.items[i].bytes;
        size_t length = folding->paths.entries.items[i].size / 4;
        for (size_t front = 0, back = length; front < back--; front++) {
            uint32_t outer = ranks[path[back]];
            path[back] = ranks[path[front]];
            path[front] = outer;
        }
        folding->lines.items[i].ranks = path;
        folding->lines.items[i].length = length;
    }
    free(ranks);
    return 0;
}

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left;
    const struct line *b = right;
    for (size_t i = 0; i < a->length && i < b->length; i++)
        if (a->ranks[i] != b->ranks[i])
            return PFL_COMPARE(a->ranks[i], b->ranks[i]);
    return PFL_COMPARE(a->length, b->length);
}

static void print_lines(FILE *stream, struct folding *folding)
{
    for (size_t i = 0; i < folding->lines.count; i++) {
        struct line *line = &folding->lines.items[i];
        if (i + 1 < folding->lines.count && compare_lines(line, line + 1) == 0) {
            line[1].count += line->count;
            continue;
        }
        for (size_t level = 0; level < line->length; level++) {
            if (level)
                fputc(';', stream);
            fputs(folding->by_rank.items[line->ranks[level]]->text, stream);
        }
        fprintf(stream, " %" PRIu64 "\n", line->count);
    }
}

int pfl_write_folded(struct pfl_view *view)
{
    struct folding folding = {0};
    int result = collect(view, &folding);
    if (result == 0)
        result = rank_paths(view, &folding);
    if (result == 0) {
        pfl_vector_sort(&folding.lines, compare_lines);
        print_lines(view->stream, &folding);
    }
    pfl_pool_free(&folding.paths);
    pfl_vector_free(&folding.lines);
    pfl_vector_free(&folding.by_rank);
    return result;
}
