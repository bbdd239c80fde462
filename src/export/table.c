/* A row for each function: the share of its own code, and the share with all that it calls. */
#include "export/view.h"

#include "base/text.h"

#include <errno.h>
#include <inttypes.h>

enum {
    WIDEST_BINARY = 28,
    NUMBERS_WIDTH = 27, /* of the columns before the binary */
    NARROWEST_FUNCTION = 20,
};

struct row {
    uint64_t order; /* the share to sort by */
    uint64_t self, total, samples;
    size_t last_stack; /* that added to `total`, which a recursive function gets only once */
    uint32_t label;
    const char *text;
    const struct perflet_frame *hottest; /* of its own lines */
    uint64_t hottest_period;
};

struct table {
    PFL_VECTOR(struct row) rows; /* by label until they are sorted */
    struct pfl_map lines;        /* a hash of function, file and line, to its period + 1 */
};

static int add_own_line(struct table *table, struct row *row, const struct perflet_stack *stack)
{
    const struct perflet_frame *frame = stack->frames[0];
    if (!frame->file || !frame->line)
        return 0;
    uint64_t line[] = {row->label, (uintptr_t)frame->file, frame->line};
    uint64_t key = pfl_hash_bytes(line, sizeof line);
    uint64_t sum = PFL_MAX(pfl_map_get(&table->lines, key), 1) + stack->period;
    if (sum > row->hottest_period) {
        row->hottest = frame;
        row->hottest_period = sum;
    }
    return pfl_map_set(&table->lines, key, sum) ? 0 : -ENOMEM;
}

static int add_stack(const struct pfl_view *view, struct table *table)
{
    for (size_t i = table->rows.count; i < view->labels.count; i++)
        if (!pfl_vector_push(&table->rows, (struct row){.label = (uint32_t)i,
                                                        .text = view->labels.items[i].text}))
            return -ENOMEM;
    if (!view->path.count || !table->rows.items)
        return 0;

    pfl_vector_each (label, &view->path) {
        struct row *row = &table->rows.items[*label];
        row->total += row->last_stack == view->next_stack ? 0 : view->stack->period;
        row->last_stack = view->next_stack;
    }
    struct row *leaf = &table->rows.items[view->path.items[0]];
    leaf->self += view->stack->period;
    leaf->samples += view->stack->samples;
    return add_own_line(table, leaf, view->stack);
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    if (a->order != b->order)
        return PFL_COMPARE(b->order, a->order);
    if (a->total + a->self != b->total + b->self)
        return PFL_COMPARE(b->total + b->self, a->total + a->self);
    return strcmp(a->text, b->text);
}

/* Sorts the rows and keeps those to show. */
static void choose_rows(const struct pfl_view *view, struct table *table)
{
    size_t kept = 0;
    pfl_vector_each (row, &table->rows) {
        row->order = view->options.flags & PERFLET_REPORT_BY_TOTAL ? row->total : row->self;
        if (pfl_view_percent(view, row->total) >= view->options.least_percent)
            table->rows.items[kept++] = *row;
    }
    table->rows.count = kept;
    pfl_vector_sort(&table->rows, compare_rows);
    if (view->options.most_rows)
        table->rows.count = PFL_MIN(kept, view->options.most_rows);
}

/* Writes at most `width` bytes, and cuts only between characters. Returns how many. */
static size_t write_cut(FILE *stream, const char *text, size_t width)
{
    size_t length = strlen(text);
    if (length <= width)
        return fwrite(text, 1, length, stream);
    for (length = width - 3; length && (text[length] & 0xc0) == 0x80;)
        length--;
    return fwrite(text, 1, length, stream) + fwrite("...", 1, 3, stream);
}

static int write_row(struct pfl_view *view, const struct row *row, size_t binary_width)
{
    const struct pfl_label *label = &view->labels.items[row->label];
    const char *text = pfl_arena_format(&view->arena, "%s%s", label->text,
                                        label->always_inlined ? " [inlined]" : "");
    if (text && row->hottest && !(view->options.flags & PERFLET_REPORT_LINES)) {
        const char *file = pfl_view_escape(view, pfl_text_base_name(row->hottest->file));
        text = file ? pfl_arena_format(&view->arena, "%s (%s:%" PRIu32 ")", text, file,
                                       row->hottest->line)
                    : NULL;
    }
    if (!text)
        return -ENOMEM;

    fprintf(view->stream, "%6.2f%% %6.2f%% %9" PRIu64 "  ", pfl_view_percent(view, row->self),
            pfl_view_percent(view, row->total), row->samples);
    size_t used = write_cut(view->stream, label->binary, binary_width);
    fprintf(view->stream, "%*s", (int)(binary_width + 2 - used), "");
    size_t before = NUMBERS_WIDTH + binary_width + 2;
    size_t width = view->options.width;
    write_cut(view->stream, text,
              width ? PFL_MAX(width, before + NARROWEST_FUNCTION) - before : SIZE_MAX);
    fputc('\n', view->stream);
    return 0;
}

static int write_rows(struct pfl_view *view, const struct table *table)
{
    size_t binary_width = strlen("Binary");
    pfl_vector_each (row, &table->rows)
        binary_width =
            PFL_MAX(binary_width, strnlen(view->labels.items[row->label].binary, WIDEST_BINARY));

    pfl_view_write_heading(view);
    if (table->rows.count)
        fprintf(view->stream, "\n%7s %7s %9s  %-*s  Function\n", "Self", "Total", "Samples",
                (int)binary_width, "Binary");
    pfl_vector_each (row, &table->rows)
        if (write_row(view, row, binary_width) < 0)
            return -ENOMEM;
    if (table->rows.count < view->labels.count)
        fprintf(view->stream, "%*s(%zu more)\n", NUMBERS_WIDTH, "",
                view->labels.count - table->rows.count);
    return 0;
}

int pfl_write_table(struct pfl_view *view)
{
    struct table table = {0};
    int result;
    while ((result = pfl_view_next(view)) > 0 && (result = add_stack(view, &table)) == 0)
        ;
    if (result == 0) {
        choose_rows(view, &table);
        result = write_rows(view, &table);
    }
    pfl_vector_free(&table.rows);
    pfl_map_free(&table.lines);
    return result;
}
