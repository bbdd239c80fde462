/* A row for each function: the share of its own code, and the share with all that it calls. */
#include "base/text.h"
#include "format/formats.h"
#include "query/functions.h"
#include "query/heading.h"

enum {
    WIDEST_BINARY = 28,
    SHARES_WIDTH = 17,
    AMOUNT_WIDTH = 10,
    ROOMY = 60, /* a narrower terminal gets only the shares and the function */
};

static void write_row(const struct pfl_view *view, const char *const cells[3], size_t binary_width)
{
    size_t used = SHARES_WIDTH;
    if (binary_width) {
        fprintf(view->stream, " %*s  ", AMOUNT_WIDTH - 1, cells[0]);
        size_t taken = pfl_quote_cut(view->stream, cells[1], binary_width);
        fprintf(view->stream, "%*s", (int)(binary_width - taken), "");
        used += AMOUNT_WIDTH + 2 + binary_width;
    }
    fputs("  ", view->stream);
    pfl_heading_end_row(view, used, cells[2]);
}

static int write_function(struct pfl_view *view, const struct pfl_function *function,
                          size_t binary_width)
{
    const struct pfl_label *label = pfl_view_label(view, function->label);
    const char *text = pfl_arena_format(&view->arena, "%s%s", label->text,
                                        label->always_inlined ? " [inlined]" : "");
    if (text && function->hottest && !view->labels.with_lines)
        text =
            pfl_arena_format(&view->arena, "%s (%s:%" PRIu32 ")", text,
                             pfl_text_base_name(function->hottest->file), function->hottest->line);
    if (!text)
        return -ENOMEM;

    struct pfl_words amount = pfl_heading_amount(view->measure, (double)function->self);
    if (!view->measure->has_waits)
        snprintf(amount.text, sizeof amount.text, "%" PRIu64, function->samples);
    fprintf(view->stream, "%6.2f%% %6.2f%%", pfl_view_percent(view, function->self),
            pfl_view_percent(view, function->total));
    write_row(view, (const char *[]){amount.text, label->binary, text}, binary_width);
    return 0;
}

static int write_rows(struct pfl_view *view, const pfl_functions *functions)
{
    size_t width = view->options.width ? view->options.width : SIZE_MAX;
    size_t binary_width = strlen("Binary");
    pfl_vector_each (function, functions)
        binary_width =
            PFL_MAX(binary_width, pfl_quote_width(pfl_view_label(view, function->label)->binary));
    binary_width = width < ROOMY ? 0 : PFL_MIN(binary_width, PFL_MIN(WIDEST_BINARY, width / 5));

    pfl_heading_write(view);
    if (functions->count) {
        const char *amount = view->measure->has_waits ? "Time" : "Samples";
        fprintf(view->stream, "\n%7s %7s", "Self", "Total");
        write_row(view, (const char *[]){amount, "Binary", "Function"}, binary_width);
    }
    pfl_vector_each (function, functions)
        if (write_function(view, function, binary_width) < 0)
            return -ENOMEM;
    if (functions->count < view->labels.list.count)
        fprintf(view->stream, "%*s(%zu more)\n", SHARES_WIDTH + (binary_width ? AMOUNT_WIDTH : 0),
                "", view->labels.list.count - functions->count);
    return 0;
}

int pfl_write_table(struct pfl_view *view)
{
    pfl_functions functions = {0};
    int result = pfl_functions_add_up(view, &functions);
    if (result == 0) {
        pfl_functions_choose(view, &functions);
        result = write_rows(view, &functions);
    }
    pfl_vector_free(&functions);
    return result;
}
