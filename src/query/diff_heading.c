#include "query/diff_heading.h"

#include "base/text.h"

#include <math.h>

#define NOTABLE_INTERRUPTS 1.0 /* percent */
#define NOTABLE_SLOWNESS 0.5
#define LARGE_SLOWNESS 20.0

PFL_PRINTF(3)
static void add_line(struct pfl_diff_heading *heading, const char *title, const char *format, ...)
{
    struct pfl_heading_line *line = &heading->lines[heading->count++];
    line->title = title;
    va_list arguments;
    va_start(arguments, format);
    pfl_text_format(line->text, sizeof line->text, format, arguments);
    va_end(arguments);
}

static void add_run(struct pfl_diff_heading *heading, const char *title,
                    const struct pfl_view *view)
{
    struct pfl_words filters = pfl_heading_filters(view);
    add_line(heading, title, "%s: %s, %" PRIu64 " truncated%s%s",
             pfl_profile_path(view->profile) ?: "live", pfl_heading_samples(view).text,
             view->summary.truncated, *filters.text ? "; " : "", filters.text);
}

static void add_speed(struct pfl_diff_heading *heading, const struct pfl_noise *noise)
{
    double percent = 100 * (noise->common_ratio - 1);
    bool is_more = percent > 0;
    if (noise->is_work_changed)
        add_line(heading, "Speed:",
                 "most code costs %.1f%% %s, which is too much for the machine's noise: the runs "
                 "did unequal work, or ran on very different machines",
                 fabs(percent), is_more ? "more" : "less");
    else if (fabs(percent) >= NOTABLE_SLOWNESS)
        add_line(heading, "Speed:",
                 "most code costs %.1f%% %s, as on a %s machine%s; changes are corrected for that",
                 fabs(percent), is_more ? "more" : "less", is_more ? "slower" : "faster",
                 fabs(percent) >= LARGE_SLOWNESS
                     ? (is_more ? " or with more work" : " or with less work")
                     : "");
}

static void add_interrupts(struct pfl_diff_heading *heading, const struct pfl_diff_path *whole)
{
    double percents[2];
    for (int run = 0; run < 2; run++)
        percents[run] = 100 * (1 - whole->compared.weight[run] / whole->total.weight[run]);
    if (fmax(percents[0], percents[1]) >= NOTABLE_INTERRUPTS)
        add_line(heading, "Aside:",
                 "interrupts took %.1f%% and %.1f%%; they are compared only if the focus is on a "
                 "function in them",
                 percents[0], percents[1]);
}

static void add_result(struct pfl_diff_heading *heading, const struct pfl_diff *diff)
{
    double whole = diff->paths.items[0].verdict.sure;
    if (diff->real_count)
        add_line(heading, "Result:", "%zu function%s changed beyond noise", diff->real_count,
                 diff->real_count == 1 ? "" : "s");
    else if (whole != 0)
        add_line(heading, "Result:", "the whole costs %s, but no function stands out",
                 whole > 0 ? "more" : "less");
    else if (diff->grown_caller)
        add_line(heading, "Result:", "no function stands out, but %s and its callees cost more",
                 diff->grown_caller->name);
    else if (diff->has_change)
        add_line(heading, "Result:", "no function stands out; the changes are small or spread out");
    else if (!diff->noise.shares_only && 100 * (1 - diff->noise.slowness) >= LARGE_SLOWNESS)
        add_line(heading, "Result:", "no function stands out; all of them cost less alike");
    else
        add_line(heading, "Result:", "no change beyond noise");
}

void pfl_diff_heading(const struct pfl_diff *diff, struct pfl_diff_heading *heading)
{
    const struct pfl_diff_path *whole = &diff->paths.items[0];
    heading->count = 0;
    add_run(heading, "Old:", &diff->views[0]);
    add_run(heading, "New:", &diff->views[1]);
    if (!diff->noise.shares_only) {
        add_line(heading, "Total:", "%+.1f%% as measured, noise included",
                 100 * (whole->total.weight[1] / whole->total.weight[0] - 1));
        add_speed(heading, &diff->noise);
    }
    add_interrupts(heading, whole);
    add_result(heading, diff);
    if (diff->growth > 0)
        add_line(heading, "Growth:",
                 "%.1f%% of the old total: what really grew, without noise or savings elsewhere",
                 diff->growth);
}

const char *pfl_diff_verdict_word(const struct pfl_change_verdict *verdict, bool is_interrupt)
{
    if (verdict->sure != 0)
        return verdict->sure > 0 ? "more" : "less";
    return is_interrupt ? "an interrupt, not compared" : "within noise";
}

struct pfl_words pfl_diff_path_words(const struct pfl_diff *diff, uint32_t branch)
{
    const struct pfl_measure *measure = diff->views->measure;
    const struct pfl_diff_path *path = &diff->paths.items[branch];
    const double *weight = path->total.weight;
    const double *whole = diff->paths.items[0].total.weight;
    const char *verdict = pfl_diff_verdict_word(&path->verdict, path->is_interrupt);
    struct pfl_words words;
    snprintf(words.text, sizeof words.text, "%.40s (%.2f%%) to %.40s (%.2f%%): %s",
             pfl_heading_amount(measure, weight[0]).text, 100 * weight[0] / whole[0],
             pfl_heading_amount(measure, weight[1]).text, 100 * weight[1] / whole[1], verdict);
    return words;
}
