/* A comparison function by function, as text and as JSON. */
#include "format/json.h"
#include "query/diff.h"
#include "query/heading.h"

enum {
    DOUBTFUL_ROWS = 3,
    NOTABLE_PERCENT = 1, /* of the whole */
    ROOMY = 72,          /* a narrower terminal gets only the change and the function */
};

/* With --shares, amounts are percentages of their run. */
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
    pfl_heading_end_row(view, (size_t)used + 2, cells[5]);
}

static void write_change(const struct pfl_diff *diff, const struct pfl_change *change)
{
    const double *whole = diff->noise.whole.weight;
    double old = change->cost.weight[0];
    double new = change->cost.weight[1] * (diff->noise.shares_only ? whole[0] / whole[1] : 1);
    char difference[48];
    char ratio[24];
    snprintf(difference, sizeof difference, "%s%.40s", new >= old ? "+" : "",
             amount(diff, new - old, 0).text);
    if (old > 0 && new > 0)
        snprintf(ratio, sizeof ratio, "%+.*f%%", new < 10 * old, 100 * (new - old) / old);
    else
        snprintf(ratio, sizeof ratio, "%s", old > 0 ? "gone" : "new");

    double sure = change->verdict.sure;
    write_cells(diff->views,
                sure > 0   ? "\033[31m"
                : sure < 0 ? "\033[32m"
                           : "",
                (const char *[]){difference, ratio, amount(diff, change->verdict.noise, 0).text,
                                 amount(diff, old, 0).text,
                                 amount(diff, change->cost.weight[1], 1).text, change->name});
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
        double growth = change->cost.weight[1] - change->cost.weight[0];
        if (change->verdict.score <= 1 ||
            (!diff->noise.shares_only &&
             100 * growth < NOTABLE_PERCENT * diff->noise.whole.weight[0]))
            continue;
        if (!shown++) {
            fputc('\n', diff->views->stream);
            pfl_heading_write_wrapped(
                diff->views, "Doubt:", "these grew within noise; longer recordings would tell");
            write_titles(diff);
        }
        write_change(diff, change);
    }
}

static void write_heading(const struct pfl_diff *diff)
{
    const struct pfl_view *views = diff->views;
    char text[1400];
    for (int run = 0; run < 2; run++) {
        const struct pfl_view *view = &views[run];
        const char *title = pfl_quote_plain(&diff->views->arena, pfl_heading_title(view));
        struct pfl_words filters = pfl_heading_filters(view);
        snprintf(text, sizeof text, "%.400s: %s, %" PRIu64 " truncated%s%s", title ? title : "",
                 pfl_heading_samples(view).text, view->summary.truncated, *filters.text ? "; " : "",
                 filters.text);
        pfl_heading_write_wrapped(views, run ? "New:" : "Old:", text);
    }

    const double *whole = diff->noise.whole.weight;
    bool is_real = pfl_noise_judge_whole(&diff->noise).sure != 0;
    snprintf(text, sizeof text, "%+.1f%%%s", 100 * (whole[1] - whole[0]) / whole[0],
             is_real || diff->real_count ? "" : ", which the machine alone can cause");
    if (!diff->noise.shares_only)
        pfl_heading_write_wrapped(views, "Total:", text);

    double interrupts[] = {100 * diff->interrupts[0] / whole[0],
                           100 * diff->interrupts[1] / whole[1]};
    snprintf(text, sizeof text,
             "interrupts took %.1f%% and %.1f%%; with --focus they are compared too", interrupts[0],
             interrupts[1]);
    if (interrupts[0] >= NOTABLE_PERCENT || interrupts[1] >= NOTABLE_PERCENT)
        pfl_heading_write_wrapped(views, "Aside:", text);

    if (diff->real_count)
        snprintf(text, sizeof text, "%zu function%s changed beyond noise", diff->real_count,
                 diff->real_count == 1 ? "" : "s");
    else if (is_real || diff->growth > 0)
        snprintf(text, sizeof text, "no function stands out%s",
                 is_real ? ": the amount of work changed, or the machine's speed"
                         : ", but a subtree grew; try --sort total");
    else
        snprintf(text, sizeof text, "no change beyond noise");
    pfl_heading_write_wrapped(views, "Result:", text);
}

int pfl_write_diff_text(struct pfl_diff *diff)
{
    const struct pfl_view *view = diff->views;
    size_t real = diff->real_count;
    size_t shown = view->options.most_rows ? PFL_MIN(real, view->options.most_rows) : real;
    write_heading(diff);
    if (real) {
        fputc('\n', view->stream);
        write_titles(diff);
    }
    for (size_t i = 0; i < shown; i++)
        write_change(diff, &diff->changes.items[i]);
    if (shown < real)
        fprintf(view->stream, "%21s(%zu more)\n", "", real - shown);

    write_doubts(diff);
    return 0;
}

int pfl_write_diff_json(struct pfl_diff *diff)
{
    struct pfl_json *json = &(struct pfl_json){.stream = diff->views->stream};
    pfl_json_open(json, NULL, '{');
    pfl_json_number(json, "version", 1);
    pfl_json_decimal(json, "growth", diff->growth);
    for (int run = 0; run < 2; run++) {
        pfl_json_open(pfl_json_line(json), run ? "new" : "old", '{');
        pfl_json_text(json, "file", pfl_heading_title(&diff->views[run]));
        pfl_json_summary(json, &diff->views[run]);
        pfl_json_close(json, "}");
    }
    pfl_json_open(pfl_json_line(json), "functions", '[');
    pfl_vector_each (change, &diff->changes) {
        pfl_json_open(pfl_json_line(json), NULL, '{');
        pfl_json_text(json, "name", change->name);
        fprintf(pfl_json_item(json, "old"), "%.0f", change->cost.weight[0]);
        fprintf(pfl_json_item(json, "new"), "%.0f", change->cost.weight[1]);
        fprintf(pfl_json_item(json, "noise"), "%.0f", change->verdict.noise);
        pfl_json_truth(json, "real", change->verdict.sure != 0);
        pfl_json_close(json, "}");
    }
    pfl_json_close(json, "]}\n");
    return 0;
}
