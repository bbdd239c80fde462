#include "format/page/lanes.h"

#include "base/label_set.h"
#include "derived/heap/alloc.h"

enum {
    COLUMNS = 1024,
    MOST_LANES = 12, /* of spans */
};

static uint64_t end_of(const struct perflet_profile *profile)
{
    return PFL_MAX(PFL_MIN(profile->until, profile->duration), profile->from);
}

static size_t column_at(const struct perflet_profile *profile, uint64_t time)
{
    double passed =
        (double)(PFL_MIN(PFL_MAX(time, profile->from), end_of(profile)) - profile->from);
    double column = passed * COLUMNS / ((double)(end_of(profile) - profile->from) + 1);
    return PFL_MIN((size_t)column, COLUMNS - 1);
}

static int write_sizes(const struct perflet_profile *profile, struct pfl_json *json)
{
    pfl_heap_sizes sizes = {0};
    if (!pfl_heap_trace(&profile->heap, profile->from, end_of(profile), &sizes))
        return -ENOMEM;
    pfl_json_open(json, "sizes", '[');
    uint64_t last = 0;
    for (size_t column = 0, next = 0; column < COLUMNS; column++) {
        uint64_t largest = last;
        for (; next < sizes.count && column_at(profile, sizes.items[next].time) == column; next++) {
            last = sizes.items[next].bytes;
            largest = PFL_MAX(largest, last);
        }
        pfl_json_number(json, NULL, largest);
    }
    pfl_json_close(json, "]");
    pfl_vector_free(&sizes);
    return 0;
}

static void write_ends(const struct pfl_page *page, size_t event, struct pfl_json *json)
{
    const struct perflet_profile *profile = page->view->profile;
    pfl_json_open(json, "ends", '[');
    pfl_vector_each (span, &page->spans) {
        for (const struct pfl_moment *at = span->moments; at < span->moments + span->count; at++) {
            if (pfl_profile_key(profile, at->stack)->event != event)
                continue;
            size_t count = pfl_vector_count_up_to(&profile->heap.blocks, at->time);
            uint64_t ended = count ? profile->heap.blocks.items[count - 1].ended : 0;
            pfl_json_signed(json, NULL, ended == UINT64_MAX ? -1 : (int64_t)((ended + 999) / 1000));
        }
    }
    pfl_json_close(json, "]");
}

static int write_heap(const struct pfl_page *page, struct pfl_json *json)
{
    const struct perflet_profile *profile = page->view->profile;
    size_t event = 0;
    while (pfl_derived_event_find(profile->summaries.items[event].event) != &pfl_alloc_event)
        event++;
    pfl_json_open(json, "heap", '{');
    pfl_json_number(json, "allocEvent", event);
    pfl_json_number(json, "peak", profile->heap.peak.bytes);
    pfl_json_number(json, "peakTime", (profile->heap.peak.time + 999) / 1000);
    write_ends(page, event, json);
    int result = write_sizes(profile, json);
    pfl_json_close(json, "}");
    return result;
}

struct span_sum {
    uint64_t time, count;
    uint32_t name;
};

static uint64_t length_of(const struct pfl_program_span *span)
{
    return span->until - span->from;
}

/* However many spans there are, a column has room for one, which is the longest. */
static void write_lane(const struct perflet_profile *profile, const struct span_sum *sum,
                       struct pfl_json *json)
{
    const struct pfl_program_span *longest[COLUMNS] = {0};
    pfl_vector_each (span, &profile->spans.list) {
        if (span->name != sum->name)
            continue;
        for (size_t at = column_at(profile, span->from); at <= column_at(profile, span->until);
             at++)
            if (!longest[at] || length_of(span) > length_of(longest[at]))
                longest[at] = span;
    }
    pfl_json_open(json, NULL, '{');
    pfl_json_text(json, "name", profile->spans.names.entries.items[sum->name].bytes);
    pfl_json_number(json, "id", sum->name);
    pfl_json_number(json, "count", sum->count);
    pfl_json_open(json, "longest", '[');
    for (size_t at = 0; at < COLUMNS; at++) {
        if (!longest[at] || (at && longest[at] == longest[at - 1]))
            continue;
        pfl_json_open(json, NULL, '[');
        pfl_json_number(json, NULL, longest[at]->from / 1000);
        pfl_json_number(json, NULL, (longest[at]->until + 999) / 1000);
        pfl_json_close(json, "]");
    }
    pfl_json_close(json, "]}");
}

static int write_span_lanes(const struct perflet_profile *profile, struct pfl_json *json)
{
    size_t count = profile->spans.names.entries.count;
    struct span_sum *sums = calloc(count + 1, sizeof *sums);
    if (!sums)
        return -ENOMEM;
    pfl_vector_each (span, &profile->spans.list) {
        struct span_sum *sum = &sums[span->name];
        *sum = (struct span_sum){sum->time + length_of(span) + 1, sum->count + 1, span->name};
    }
    pfl_sort_by_key(sums, count, sizeof *sums);
    size_t left = count;
    pfl_json_open(json, "lanes", '[');
    for (; left && sums[left - 1].count && count - left < MOST_LANES; left--)
        write_lane(profile, &sums[left - 1], json);
    pfl_json_close(json, "]");
    size_t more = 0;
    for (size_t i = 0; i < left; i++)
        more += sums[i].count > 0;
    pfl_json_number(json, "more", more);
    free(sums);
    return 0;
}

static void write_span_sets(const struct pfl_page *page, struct pfl_json *json)
{
    const struct perflet_profile *profile = page->view->profile;
    pfl_json_open(json, "sets", '[');
    pfl_vector_each (set, &profile->label_sets.entries) {
        pfl_json_open(json, NULL, '[');
        pfl_label_set_each (key, (const char *)set->bytes) {
            const char *name = pfl_label_value(key);
            pfl_json_signed(json, NULL, pfl_pool_find(&profile->spans.names, name, strlen(name)));
        }
        pfl_json_close(json, "]");
    }
    pfl_json_close(json, "]");
    pfl_json_open(json, "setOfSample", '[');
    pfl_vector_each (span, &page->spans)
        for (const struct pfl_moment *at = span->moments; at < span->moments + span->count; at++)
            pfl_json_number(json, NULL, pfl_profile_key(profile, at->stack)->labels);
    pfl_json_close(json, "]");
}

int pfl_page_write_lanes(const struct pfl_page *page, struct pfl_json *json)
{
    const struct perflet_profile *profile = page->view->profile;
    int result = profile->heap.blocks.count ? write_heap(page, json) : 0;
    if (result < 0 || !profile->spans.list.count)
        return result;
    pfl_json_open(json, "programSpans", '{');
    write_span_sets(page, json);
    result = write_span_lanes(profile, json);
    pfl_json_close(json, "}");
    return result;
}
