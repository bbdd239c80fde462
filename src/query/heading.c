#include "query/heading.h"

#include "base/text.h"

enum {
    NARROWEST_NAME = 8,
    TITLE_WIDTH = 9,
};

PFL_PRINTF(2) static void append(struct pfl_words *words, const char *format, ...)
{
    size_t used = strlen(words->text);
    va_list arguments;
    va_start(arguments, format);
    pfl_text_format(words->text + used, sizeof words->text - used, format, arguments);
    va_end(arguments);
}

struct pfl_words pfl_heading_amount(const struct pfl_measure *measure, double weight)
{
    struct pfl_words words = {""};
    double size = weight < 0 ? -weight : weight;
    if (measure->is_time && size >= 1e9)
        append(&words, "%.2f s", weight / 1e9);
    else if (measure->is_time)
        append(&words, "%.*f ms", size >= 1e6 || size == 0 ? 1 : 3, weight / 1e6);
    else if (size >= 1e7)
        append(&words, size >= 1e10 ? "%.2fG" : "%.2fM", weight / (size >= 1e10 ? 1e9 : 1e6));
    else
        append(&words, "%.0f", weight);
    return words;
}

struct pfl_words pfl_heading_samples(const struct pfl_view *view)
{
    const struct pfl_measure *measure = view->measure;
    const struct perflet_summary *summary = &view->summary;
    struct pfl_words words = {""};
    if (measure->has_waits) {
        append(&words, "%s %s (", pfl_heading_amount(measure, (double)summary->period).text,
               measure->name);
        uint64_t running = summary->period - view->blocked - view->preempted;
        if (measure->is_joint)
            append(&words, "%s on the CPU, ", pfl_heading_amount(measure, (double)running).text);
        append(&words, "%s blocked, %s preempted)",
               pfl_heading_amount(measure, (double)view->blocked).text,
               pfl_heading_amount(measure, (double)view->preempted).text);
    } else {
        append(&words, "%" PRIu64 " of %s", summary->samples, measure->name);
        if (measure->is_time)
            append(&words, " (%.2f s)", (double)summary->period / 1e9);
        append(&words, "%s", measure->event->attr->exclude_kernel ? " in user space" : "");
    }
    append(&words, ", %" PRIu64 " lost", summary->lost);
    return words;
}

struct pfl_words pfl_heading_stacks(const struct pfl_view *view)
{
    const struct perflet_summary *summary = &view->summary;
    struct pfl_words words = {""};
    append(&words, "%" PRIu64 " exact, %" PRIu64 " inferred, %" PRIu64 " truncated", summary->exact,
           summary->inferred, summary->truncated);
    if (summary->samples) {
        /* Rounded down, so that 100% means all of them. */
        uint64_t thousandths = (summary->samples - summary->truncated) * 1000 / summary->samples;
        append(&words, " (%.1f%% reach their root)", (double)thousandths / 10);
    }
    return words;
}

struct pfl_words pfl_heading_filters(const struct pfl_view *view)
{
    const struct perflet_report_options *options = &view->options;
    const struct perflet_profile *profile = view->profile;
    const char *const filters[][2] = {{"pid", options->pids},
                                      {"tid", options->tids},
                                      {"comm", options->comms},
                                      {"focus", options->focus},
                                      {"ignore", options->ignore}};
    struct pfl_words words = {""};
    if (profile->from || profile->until != UINT64_MAX)
        append(&words, "%.3f s to %.3f s of %.3f s", (double)profile->from / 1e9,
               (double)PFL_MAX(PFL_MIN(profile->until, profile->duration), profile->from) / 1e9,
               (double)profile->duration / 1e9);
    for (size_t i = 0; i < PFL_COUNT(filters); i++)
        if (filters[i][1])
            append(&words, "%s%s %s", *words.text ? ", " : "", filters[i][0], filters[i][1]);
    if (view->passes && view->unfiltered)
        append(&words, " (keeps %.1f%%)",
               100.0 * (double)view->summary.period / (double)view->unfiltered);
    return words;
}

const char *pfl_heading_title(const struct pfl_view *view)
{
    return pfl_text_base_name(pfl_profile_path(view->profile) ?: "live");
}

/* What does not fit goes on below, since none of it may be hidden. */
void pfl_heading_write_wrapped(const struct pfl_view *view, const char *title, const char *text)
{
    size_t width = view->options.width;
    width = width ? PFL_MAX(width, TITLE_WIDTH + NARROWEST_NAME) - TITLE_WIDTH : SIZE_MAX;
    for (; *text; title = "") {
        size_t length = strlen(text);
        if (length > width) {
            const char *space = memrchr(text, ' ', width + 1);
            length = space ? (size_t)(space - text) : strcspn(text, " ");
        }
        fprintf(view->stream, "%-*s%.*s\n", TITLE_WIDTH, title, (int)length, text);
        text += length + (text[length] == ' ');
    }
}

void pfl_heading_write(const struct pfl_view *view)
{
    pfl_heading_write_wrapped(
        view, view->measure->has_waits ? "Time:" : "Samples:", pfl_heading_samples(view).text);
    pfl_heading_write_wrapped(view, "Stacks:", pfl_heading_stacks(view).text);
    pfl_heading_write_wrapped(view, "Filter:", pfl_heading_filters(view).text);
}

void pfl_heading_end_row(const struct pfl_view *view, size_t used, const char *text)
{
    size_t width = view->options.width;
    pfl_quote_cut(view->stream, text,
                  width ? PFL_MAX(width, used + NARROWEST_NAME) - used : SIZE_MAX);
    fputc('\n', view->stream);
}
