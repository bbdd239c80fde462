#include "query/heading.h"

#include "base/text.h"
#include "profile/waits.h"

PFL_PRINTF(2) static void append(struct pfl_words *words, const char *format, ...)
{
    size_t used = strlen(words->text);
    va_list arguments;
    va_start(arguments, format);
    pfl_text_format(words->text + used, sizeof words->text - used, format, arguments);
    va_end(arguments);
}

static void append_bytes(struct pfl_words *words, double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB"};
    size_t unit = 0;
    for (; (bytes >= 999.95 || bytes <= -999.95) && unit + 1 < PFL_COUNT(units); unit++)
        bytes /= 1000;
    append(words, "%.*f %s", !unit ? 0 : bytes < 10 && bytes > -10 ? 2 : 1, bytes, units[unit]);
}

struct pfl_words pfl_heading_amount(const struct pfl_measure *measure, double weight)
{
    struct pfl_words words = {""};
    double size = weight < 0 ? -weight : weight;
    if (measure->is_bytes)
        append_bytes(&words, weight);
    else if (measure->is_time && size >= 1e9)
        append(&words, "%.2f s", weight / 1e9);
    else if (measure->is_time)
        append(&words, "%.*f ms", size >= 1e6 || size == 0 ? 1 : 3, weight / 1e6);
    else if (size >= 1e7)
        append(&words, size >= 1e10 ? "%.2fG" : "%.2fM", weight / (size >= 1e10 ? 1e9 : 1e6));
    else
        append(&words, "%.0f", weight);
    return words;
}

uint64_t pfl_heading_lost(const struct pfl_view *view)
{
    return view->summary.lost + view->summary.dropped + view->summary.throttles;
}

struct pfl_words pfl_heading_unsampled(const struct pfl_view *view)
{
    const struct perflet_profile *profile = view->profile;
    struct pfl_cpu_time time = profile->cpu_time.used ? profile->cpu_time : profile->whole_cpu_time;
    struct pfl_words words = {""};
    if (time.used && time.unsampled && !view->measure->is_bytes)
        append(
            &words, "%s unsampled (%.1f%% of the %sCPU time)",
            pfl_heading_amount(&(struct pfl_measure){.is_time = true}, (double)time.unsampled).text,
            100 * (double)time.unsampled / (double)time.used,
            profile->cpu_time.used ? "" : "whole recording's ");
    return words;
}

static bool is_live(const struct pfl_measure *measure)
{
    return measure->is_bytes && strcmp(measure->name, PERFLET_LIVE_EVENT) == 0;
}

struct pfl_words pfl_heading_peak(const struct pfl_view *view)
{
    struct pfl_heap_size peak = view->profile->heap.peak;
    uint64_t microseconds = (peak.time + 999) / 1000; /* so that a range up to there has the peak */
    struct pfl_words words = {""};
    if (view->measure->is_bytes && peak.bytes)
        append(&words, "%s at %.6f s%s", pfl_heading_amount(view->measure, (double)peak.bytes).text,
               (double)microseconds / 1e6, view->filter.passes ? ", before the filters" : "");
    return words;
}

const char *pfl_heading_label(const struct pfl_view *view)
{
    return view->measure->has_waits ? "Time:" : view->measure->is_bytes ? "Memory:" : "Samples:";
}

struct pfl_words pfl_heading_samples(const struct pfl_view *view)
{
    const struct pfl_measure *measure = view->measure;
    const struct perflet_summary *summary = &view->summary;
    struct pfl_words words = {""};
    if (pfl_is_waker(measure->event)) {
        append(&words, "%s %s (of waits that the target's threads ended)",
               pfl_heading_amount(measure, (double)summary->period).text, measure->name);
    } else if (measure->has_waits) {
        append(&words, "%s %s (", pfl_heading_amount(measure, (double)summary->period).text,
               measure->name);
        uint64_t running = summary->period - view->blocked - view->preempted;
        if (measure->is_joint)
            append(&words, "%s on the CPU, ", pfl_heading_amount(measure, (double)running).text);
        append(&words, "%s blocked, %s preempted)",
               pfl_heading_amount(measure, (double)view->blocked).text,
               pfl_heading_amount(measure, (double)view->preempted).text);
    } else if (measure->is_bytes) {
        append(&words, "%s %s, from %" PRIu64 " sample%s",
               pfl_heading_amount(measure, (double)summary->period).text,
               is_live(measure) ? "live at the end" : "allocated", summary->samples,
               summary->samples == 1 ? "" : "s");
    } else {
        append(&words, "%" PRIu64 " of %s", summary->samples, measure->name);
        if (measure->is_time)
            append(&words, " (%.2f s)", (double)summary->period / 1e9);
        append(&words, "%s", measure->event->attr->exclude_kernel ? " in user space" : "");
    }
    struct pfl_words unsampled = pfl_heading_unsampled(view);
    append(&words, "%s%s, %s%" PRIu64 " lost", *unsampled.text ? ", " : "", unsampled.text,
           summary->throttles ? "at least " : "", pfl_heading_lost(view));
    return words;
}

struct pfl_words pfl_heading_stacks(const struct pfl_view *view)
{
    const struct perflet_summary *summary = &view->summary;
    struct pfl_words words = {""};
    if (view->given->lacks_stacks)
        return words;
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
    const char *const filters[][2] = {
        {"pid", options->pids},
        {"tid", options->tids},
        {"comm", options->comms},
        {"span", options->spans},
        {"binary", options->binaries},
        {"function", options->symbols},
        {"outside", options->flags & PERFLET_REPORT_NO_KERNEL ? "the kernel" : NULL},
        {"outside", options->flags & PERFLET_REPORT_NO_USER ? "user space" : NULL},
        {"focus", options->focus},
        {"ignore", options->ignore}};
    struct pfl_words words = {""};
    if (profile->selection)
        append(&words, "%s", profile->selection);
    if (profile->from || profile->until != UINT64_MAX)
        append(&words, "%.3f s to %.3f s of %.3f s", (double)profile->from / 1e9,
               (double)PFL_MAX(PFL_MIN(profile->until, profile->duration), profile->from) / 1e9,
               (double)profile->duration / 1e9);
    for (size_t i = 0; i < PFL_COUNT(filters); i++)
        if (filters[i][1])
            append(&words, "%s%s %s", *words.text ? ", " : "", filters[i][0], filters[i][1]);
    if (view->filter.passes && view->unfiltered)
        append(&words, " (keeps %.1f%%)",
               100.0 * (double)view->summary.period / (double)view->unfiltered);
    if (profile->shortest_wait)
        append(&words, "%swaits of at least %s", *words.text ? ", " : "",
               pfl_heading_amount(&(struct pfl_measure){.is_time = true},
                                  (double)profile->shortest_wait)
                   .text);
    if (profile->flags & PERFLET_PROFILE_EXACT)
        append(&words, "%sinferred frames cut off", *words.text ? ", " : "");
    if (pfl_view_merges(view))
        append(&words, "%scalls below %g%% merged into %s", *words.text ? ", " : "",
               options->least_percent, pfl_label_mark(PFL_LABEL_SMALL));
    return words;
}

static uint64_t samples_of_all_events(const struct perflet_profile *profile)
{
    uint64_t samples = 0;
    pfl_vector_each (summary, &profile->summaries)
        samples += summary->samples;
    return samples;
}

struct pfl_words pfl_heading_why_empty(const struct pfl_view *view)
{
    const struct perflet_profile *profile = view->profile;
    const struct pfl_measure *measure = view->measure;
    const struct perf_event_attr *attr = measure->event->attr;
    struct pfl_words words = {""};
    if (view->summary.samples)
        return words;
    if (measure->samples)
        append(&words, "the filters keep none of the %" PRIu64 " samples", measure->samples);
    else if (is_live(measure) && profile->heap.peak.bytes)
        append(&words, "no sampled block is live at the end");
    else if (measure->has_waits && profile->shortest_wait)
        append(&words, "no wait is that long");
    else if (pfl_is_waker(measure->event))
        append(&words,
               "no thread of the target woke another: timers, devices and other processes did");
    else if (profile->from || profile->until < profile->duration)
        append(&words,
               "there are no samples of %s in this range of time; the recording is %.3f s long",
               measure->name, (double)profile->duration / 1e9);
    else if (samples_of_all_events(profile))
        append(&words, "there are no samples of %s, only of other events", measure->name);
    else if (pfl_heading_lost(view))
        append(&words, "there are no samples, because all were lost");
    else if (measure->is_bytes)
        append(&words, "there are no samples: the target took less from malloc than the heap's "
                       "sampling interval");
    else if (measure->is_time || attr->type == PERF_TYPE_HARDWARE)
        append(&words,
               "there are no samples: the target was waiting%s, or ran for less than one sampling "
               "period",
               attr->exclude_kernel ? " or in the kernel" : "");
    else
        append(&words,
               "there are no samples: %s did not occur%s, or less often than its sampling period",
               measure->name, attr->exclude_kernel ? " in user space" : "");
    return words;
}

const char *pfl_heading_title(const struct pfl_view *view)
{
    return pfl_text_base_name(pfl_profile_path(view->profile) ?: "live");
}
