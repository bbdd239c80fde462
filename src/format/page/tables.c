#include "format/json.h"
#include "format/page/page.h"
#include "query/heading.h"
#include "query/source_file.h"

enum {
    CONTEXT = 3,         /* lines around one that is hot */
    HOT_FRACTION = 1000, /* of all samples, that make it so */
    LONGEST_LINE = 240,
};

static void write_measures(const struct pfl_view *view, FILE *stream)
{
    const struct perflet_profile *profile = view->profile;
    fputs(",\"waitEvents\":[", stream);
    for (size_t i = 0; i < profile->summaries.count; i++)
        fprintf(stream, "%s%d", pfl_json_comma(i),
                pfl_is_off_cpu(profile->summaries.items[i].event));
    fputs("],\"measures\":[", stream);
    size_t count = 0;
    pfl_vector_each (measure, &view->measures) {
        if (!measure->samples && measure != view->measure)
            continue;
        fprintf(stream, "%s{\"perSample\":[", pfl_json_comma(count++));
        for (size_t i = 0; i < profile->summaries.count; i++) {
            struct pfl_weighing weighing = measure->by_event[i];
            fprintf(stream, "%s%" PRId64, pfl_json_comma(i),
                    weighing.is_shown ? (int64_t)weighing.per_sample : -1);
        }
        fputc(']', stream);
        pfl_json_text(stream, "name", measure->name);
        pfl_json_truth(stream, "isTime", measure->is_time);
        pfl_json_truth(stream, "hasWaits", measure->has_waits);
        pfl_json_truth(stream, "isUserOnly", measure->event->attr->exclude_kernel);
        fputc('}', stream);
    }
    fputc(']', stream);
}

static void write_functions(const struct pfl_view *view, FILE *stream)
{
    fputs(",\"functions\":[", stream);
    for (uint32_t i = 0; i < view->labels.list.count; i++) {
        const struct pfl_label *label = pfl_view_label(view, i);
        fprintf(stream, "%s{\"kind\":%d", pfl_json_comma(i), (int)label->kind);
        pfl_json_text(stream, "name", label->text);
        pfl_json_text(stream, "binary", label->binary);
        pfl_json_truth(stream, "isInlined", label->always_inlined);
        fputc('}', stream);
    }
    fputc(']', stream);
}

static void write_timeline(const struct pfl_page *page, FILE *stream)
{
    const struct perflet_profile *profile = page->view->profile;
    pfl_json_number(stream, "from", profile->from / 1000);
    pfl_json_number(stream, "until", PFL_MIN(profile->until, profile->duration) / 1000);
    fputs(",\"threads\":[", stream);
    for (size_t i = 0; i < page->tracks.count; i++) {
        const struct pfl_track *track = &page->tracks.items[i];
        fprintf(stream, "%s{\"samples\":%zu", pfl_json_comma(i), track->moments.count);
        pfl_json_number(stream, "pid", track->pid);
        pfl_json_number(stream, "tid", track->tid);
        pfl_json_text(stream, "name", track->comm);
        fputc('}', stream);
    }
    fputs("],\"losses\":[", stream);
    for (size_t i = 0; i < profile->losses.count; i++)
        fprintf(stream, "%s%" PRIu64, pfl_json_comma(i), profile->losses.items[i].time / 1000);
    fputc(']', stream);
}

struct excerpt {
    uint32_t file, first, last;
};

typedef PFL_VECTOR(struct excerpt) excerpt_list;

static int compare_excerpts(const void *left, const void *right)
{
    const struct excerpt *a = left;
    const struct excerpt *b = right;
    return a->file != b->file ? PFL_COMPARE(a->file, b->file) : PFL_COMPARE(a->first, b->first);
}

/* The page gets each line that a stack passes through, and those around the hot ones. */
static int choose_excerpts(const struct pfl_page *page, excerpt_list *excerpts)
{
    const struct pfl_branches *tree = &page->tree;
    uint64_t *samples = calloc(page->frames.entries.count + 1, sizeof *samples);
    bool fits = samples && pfl_vector_reserve(excerpts, page->frames.entries.count);
    for (size_t i = 1; fits && i < tree->list.count; i++)
        samples[tree->list.items[i].key] += tree->list.items[i].total;
    for (size_t i = 0; fits && i < page->frames.entries.count; i++) {
        const struct pfl_page_frame *frame = page->frames.entries.items[i].bytes;
        uint32_t context = samples[i] * HOT_FRACTION >= tree->list.items[0].total ? CONTEXT : 0;
        if (frame->line && frame->line < UINT32_MAX - CONTEXT)
            excerpts->items[excerpts->count++] =
                (struct excerpt){frame->file, frame->line - PFL_MIN(context, frame->line - 1),
                                 frame->line + context};
    }
    free(samples);
    pfl_vector_sort(excerpts, compare_excerpts);
    return fits ? 0 : -ENOMEM;
}

static void write_lines(FILE *stream, const struct pfl_listing *listing, struct excerpt excerpt,
                        uint32_t *written)
{
    for (uint32_t number = PFL_MAX(excerpt.first, *written + 1);
         number <= excerpt.last && pfl_listing_line(listing, number); number++) {
        char line[LONGEST_LINE];
        snprintf(line, sizeof line, "%s", pfl_listing_line(listing, number));
        fprintf(stream, "%s\"%" PRIu32 "\":", pfl_json_comma(*written), number);
        pfl_quote_json(stream, line);
        *written = number;
    }
}

static int write_files(const struct pfl_page *page, FILE *stream)
{
    excerpt_list excerpts = {0};
    int result = choose_excerpts(page, &excerpts);
    size_t next = 0;
    fputs(",\"files\":[", stream);
    for (size_t i = 0; result == 0 && i < page->users.count; i++) {
        struct pfl_listing listing;
        uint32_t written = 0;
        result = pfl_listing_open(&listing, page->view, page->users.items[i]);
        fprintf(stream, "%s{\"lines\":{", pfl_json_comma(i));
        for (; next < excerpts.count && excerpts.items[next].file == i + 1; next++)
            write_lines(stream, &listing, excerpts.items[next], &written);
        fputc('}', stream);
        pfl_json_text(stream, "path", page->users.items[i]->file);
        pfl_json_truth(stream, "isStale", listing.is_stale);
        fputc('}', stream);
        pfl_listing_free(&listing);
    }
    fputc(']', stream);
    pfl_vector_free(&excerpts);
    return result;
}

int pfl_page_write_tables(const struct pfl_page *page, FILE *stream)
{
    fprintf(stream, "{\"frameCount\":%zu", page->frames.entries.count);
    pfl_json_number(stream, "nodeCount", PFL_MAX(page->tree.list.count, 1));
    pfl_json_number(stream, "stackCount", page->stack_count);
    pfl_json_text(stream, "title", pfl_heading_title(page->view));
    pfl_json_summary(stream, page->view);
    write_measures(page->view, stream);
    write_functions(page->view, stream);
    write_timeline(page, stream);
    int result = write_files(page, stream);
    fputc('}', stream);
    return result;
}
