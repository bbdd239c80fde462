/* A comparison as a table of the functions that changed. */
#include "format/formats.h"
#include "format/text/lines.h"
#include "query/diff_heading.h"

enum {
    DOUBTFUL_ROWS = 3,
    NOTABLE_PERCENT = 1, /* of the whole */
    ROOMY = 72,          /* a narrower terminal gets only the change and the function */
};

/* When shares are compared, amounts are percentages of their run. */
static struct pfl_words amount(const struct pfl_diff *diff, double weight, int run)
{
    struct pfl_words words = pfl_heading_amount(diff->views->measure, weight);
    if (diff->noise.shares_only)
        snprintf(words.text, sizeof words.text, "%.2f%%",
                 100 * weight / diff->noise.whole.weight[run]);
    return words;
}

static void write_cells(const struct pfl_view *view, const char *color, const char *const cells[6])
{
    bool is_roomy = !view->options.width || view->options.width >= ROOMY;
    color = view->options.flags & PERFLET_REPORT_COLOR ? color : "";
    fputs(color, view->stream);
    int used = fprintf(view->stream, "%10s %8s", cells[0], cells[1]);
    fputs(*color ? "\033[m" : "", view->stream);
    if (is_roomy)
        used += fprintf(view->stream, " %10s %10s %10s", cells[2], cells[3], cells[4]);
    fputs("  ", view->stream);
    pfl_line_end(view, (size_t)used + 2, cells[5], (struct perflet_report_row){0});
}

static void write_change(const struct pfl_diff *diff, const struct pfl_change *change)
{
    const struct pfl_diff_function *function = change->function;
    const struct pfl_change_verdict *verdict = change->verdict;
    const double *weight = change->cost->weight;
    char difference[48];
    char ratio[24];
    snprintf(difference, sizeof difference, "%s%.40s", verdict->change >= 0 ? "+" : "",
             amount(diff, verdict->change, 0).text);
    if (weight[0] > 0 && weight[1] > 0)
        snprintf(ratio, sizeof ratio, "%+.*f%%", verdict->change < 9 * weight[0],
                 100 * verdict->change / weight[0]);
    else
        snprintf(ratio, sizeof ratio, "%s", weight[0] > 0 ? "gone" : "new");

    const char *name = function->name;
    if (function->has_namesake)
        name = pfl_arena_format(&diff->views->arena, "%s [%s]", name, function->binary) ?: name;
    const char *color = verdict->sure > 0 ? "\033[31m" : "\033[32m";
    write_cells(diff->views, verdict->sure != 0 ? color : "",
                (const char *[]){difference, ratio, amount(diff, verdict->noise, 0).text,
                                 amount(diff, weight[0], 0).text, amount(diff, weight[1], 1).text,
                                 name});
}

static void write_titles(const struct pfl_diff *diff)
{
    bool by_total = diff->views->options.flags & PERFLET_REPORT_BY_TOTAL;
    write_cells(diff->views, "",
                (const char *[]){"Change", "By", "Noise", "Old", "New",
                                 by_total ? "Function, with its callees" : "Function"});
}

static void write_doubts(const struct pfl_diff *diff)
{
    size_t shown = 0;
    for (size_t i = diff->real_count; i < diff->changes.count && shown < DOUBTFUL_ROWS; i++) {
        const struct pfl_change *change = &diff->changes.items[i];
        if (change->verdict->score <= 1 ||
            100 * change->verdict->change < NOTABLE_PERCENT * diff->noise.whole.weight[0])
            continue;
        if (!shown++) {
            pfl_line_skip(diff->views);
            pfl_lines_wrap(diff->views,
                           "Doubt:", "these grew within noise; longer recordings would tell");
            write_titles(diff);
        }
        write_change(diff, change);
    }
}

int pfl_write_diff_text(struct pfl_diff *diff)
{
    const struct pfl_view *view = diff->views;
    struct pfl_diff_heading heading;
    pfl_diff_heading(diff, &heading);
    for (size_t i = 0; i < heading.count; i++)
        pfl_lines_wrap(view, heading.lines[i].title, heading.lines[i].text);

    size_t real = diff->real_count;
    size_t shown = view->options.most_rows ? PFL_MIN(real, view->options.most_rows) : real;
    if (real) {
        pfl_line_skip(view);
        write_titles(diff);
    }
    for (size_t i = 0; i < shown; i++)
        write_change(diff, &diff->changes.items[i]);
    if (shown < real)
        pfl_line_footer(view, "(%zu more)", real - shown);
    write_doubts(diff);
    return 0;
}
