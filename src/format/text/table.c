/* A table with a row for each function, or for each group of samples that agree in some keys. */
#include "base/text.h"
#include "format/formats.h"
#include "format/text/lines.h"
#include "query/functions.h"
#include "query/groups.h"

enum {
    NARROWEST_CELL = 4,
    WIDEST_BINARY = 28,
    SHARE_WIDTH = 7,
    AMOUNT_WIDTH = 9,
    ROOMY = 60, /* a narrower terminal gets no amounts, and no binary beside a function */
};

struct table_layout {
    const struct pfl_view *view;
    bool has_totals, has_amounts;
    size_t columns; /* of text; the last takes the rest of the line */
    size_t widths[PFL_SORT_KEYS];
};

static struct table_layout begin_layout(const struct pfl_view *view, size_t columns)
{
    return (struct table_layout){
        .view = view,
        .has_totals = !(view->options.flags & PERFLET_REPORT_SELF_ONLY),
        .has_amounts = !view->options.width || view->options.width >= ROOMY,
        .columns = columns,
    };
}

static void make_room(struct table_layout *layout, size_t column, const char *text, size_t most)
{
    layout->widths[column] = PFL_MAX(layout->widths[column], PFL_MIN(pfl_quote_width(text), most));
}

/* The width of a text column if all are equally wide. */
static size_t equal_share(const struct table_layout *layout)
{
    size_t width = layout->view->options.width;
    size_t numbers = SHARE_WIDTH + layout->has_totals * (1 + SHARE_WIDTH) +
                     layout->has_amounts * (1 + AMOUNT_WIDTH);
    size_t share = (width - PFL_MIN(width, numbers)) / layout->columns;
    return width ? PFL_MAX(share, NARROWEST_CELL + 2) - 2 : SIZE_MAX;
}

/* Writes all but the last cell. Returns the columns used. */
static size_t write_cells(const struct table_layout *layout, const char *const numbers[3],
                          const char *const *cells)
{
    FILE *stream = layout->view->stream;
    size_t used = (size_t)fprintf(stream, "%*s", SHARE_WIDTH, numbers[0]);
    if (layout->has_totals)
        used += (size_t)fprintf(stream, " %*s", SHARE_WIDTH, numbers[1]);
    if (layout->has_amounts)
        used += (size_t)fprintf(stream, " %*s", AMOUNT_WIDTH, numbers[2]);
    for (size_t i = 0; i + 1 < layout->columns; i++) {
        fputs("  ", stream);
        size_t taken = pfl_quote_cut(stream, cells[i], layout->widths[i]);
        fprintf(stream, "%*s", (int)(layout->widths[i] - taken), "");
        used += 2 + layout->widths[i];
    }
    fputs("  ", stream);
    return used + 2;
}

static void write_titles(const struct table_layout *layout, const char *const *titles)
{
    const struct pfl_view *view = layout->view;
    const char *const numbers[] = {"Self", "Total", pfl_measure_title(view->measure) ?: "Samples"};
    pfl_line_skip(view);
    size_t used = write_cells(layout, numbers, titles);
    pfl_line_end(view, used, titles[layout->columns - 1],
                 (struct perflet_report_row){.kind = PERFLET_ROW_TITLES});
}

/* `brief` replaces the last cell if that does not fit. It and `function` may be NULL. */
static void write_entry(const struct table_layout *layout, const struct pfl_sums *sums,
                        const char *const *cells, const char *brief, const char *function)
{
    const struct pfl_view *view = layout->view;
    struct perflet_report_row row = {.kind = PERFLET_ROW_ENTRY,
                                     .function = function,
                                     .self = pfl_view_percent(view, sums->self),
                                     .total = pfl_view_percent(view, sums->total)};
    char self[32];
    char total[32];
    snprintf(self, sizeof self, "%.2f%%", row.self);
    snprintf(total, sizeof total, "%.2f%%", row.total);
    struct pfl_words amount;
    if (pfl_measure_title(view->measure))
        amount = pfl_heading_amount(view->measure, (double)sums->self);
    else
        snprintf(amount.text, sizeof amount.text, "%" PRIu64, sums->samples);

    size_t used = write_cells(layout, (const char *[]){self, total, amount.text}, cells);
    const char *last = cells[layout->columns - 1];
    if (brief && view->options.width && used + pfl_quote_width(last) > view->options.width)
        last = brief;
    pfl_line_end(view, used, last, row);
}

static void write_footer(const struct pfl_view *view, struct pfl_left_out left_out)
{
    if (left_out.beyond_last_row)
        pfl_line_footer(view, "(%zu more)", left_out.beyond_last_row + left_out.too_small);
    else if (left_out.too_small)
        pfl_line_footer(view, "(%zu more below %g%%)", left_out.too_small,
                        view->options.least_percent);
}

static const char *describe(struct pfl_view *view, const struct pfl_function *function)
{
    const struct pfl_label *label = pfl_view_label(view, function->label);
    const char *mark = label->always_inlined ? " [inlined]" : "";
    if (!function->hottest || view->labels.with_lines)
        return pfl_arena_format(&view->arena, "%s%s", label->text, mark);
    return pfl_arena_format(&view->arena, "%s%s (%s:%" PRIu32 ")", label->text, mark,
                            pfl_text_base_name(function->hottest->file), function->hottest->line);
}

static int write_functions(struct pfl_view *view, pfl_functions *functions)
{
    struct pfl_left_out left_out = pfl_functions_choose(view, functions);
    struct table_layout layout = begin_layout(view, 2);
    size_t widest =
        view->options.width ? PFL_MIN(WIDEST_BINARY, view->options.width / 5) : WIDEST_BINARY;
    make_room(&layout, 0, "Binary", widest);
    pfl_vector_each (function, functions)
        make_room(&layout, 0, pfl_view_label(view, function->label)->binary, widest);
    size_t first = !layout.has_amounts;
    layout.columns -= first;

    pfl_lines_heading(view);
    if (functions->count)
        write_titles(&layout, (const char *[]){"Binary", "Function"} + first);
    pfl_vector_each (function, functions) {
        const struct pfl_label *label = pfl_view_label(view, function->label);
        const char *cells[] = {label->binary, describe(view, function)};
        if (!cells[1])
            return -ENOMEM;
        write_entry(&layout, &function->sums, cells + first, NULL, label->text);
    }
    write_footer(view, left_out);
    return 0;
}

static void write_groups(struct pfl_view *view, struct pfl_groups *groups)
{
    const struct pfl_sort_keys *keys = &view->keys;
    struct pfl_left_out left_out = pfl_groups_choose(view, groups);
    struct table_layout layout = begin_layout(view, keys->count);
    layout.has_totals &= keys->has_code;
    size_t widest = equal_share(&layout);
    const char *titles[PFL_SORT_KEYS] = {0};
    for (size_t i = 0; i < keys->count; i++) {
        titles[i] = keys->titles[i];
        make_room(&layout, i, titles[i], widest);
        pfl_vector_each (group, &groups->list)
            make_room(&layout, i, group->cells[i], widest);
    }

    pfl_lines_heading(view);
    if (groups->list.count)
        write_titles(&layout, titles);
    bool ends_in_command = keys->list[keys->count - 1] == PFL_KEY_CMDLINE;
    pfl_vector_each (group, &groups->list) {
        const char *last = group->cells[keys->count - 1];
        write_entry(&layout, &group->sums, group->cells,
                    ends_in_command ? pfl_command_line_brief(&view->arena, last) : NULL,
                    group->function);
    }
    write_footer(view, left_out);
}

int pfl_write_table(struct pfl_view *view)
{
    if (view->options.longest)
        return pfl_write_longest(view);
    /* Every wait's innermost function is the scheduler or a system call, which says nothing. */
    if (view->measure->has_waits && !view->measure->is_joint && !view->keys.count &&
        !(view->options.flags & PERFLET_REPORT_BY_TOTAL))
        return pfl_write_wait_table(view);

    pfl_functions functions = {0};
    struct pfl_groups groups = {0};
    int result = view->keys.count ? pfl_groups_add_up(view, &groups)
                                  : pfl_functions_add_up(view, &functions);
    if (result == 0 && view->keys.count)
        write_groups(view, &groups);
    else if (result == 0)
        result = write_functions(view, &functions);
    pfl_groups_free(&groups);
    pfl_vector_free(&functions);
    return result;
}
