#include "format/flame/families.h"
#include "format/page/lanes.h"
#include "query/heading.h"
#include "query/source_file.h"

enum {
    CONTEXT = 3,         /* lines around one that is hot */
    HOT_FRACTION = 1000, /* of all samples, that make it so */
    LONGEST_LINE = 2000, /* generated code can have lines of megabytes */
};

static void write_notices(const struct pfl_view *view, struct pfl_json *json)
{
    pfl_json_open(json, "notices", '[');
    for (size_t i = 0; pfl_view_notice(view, i); i++)
        pfl_json_text(json, NULL, pfl_view_notice(view, i));
    pfl_json_close(json, "]");
}

/* The page can show any measure, and each has notices of its own. */
static int write_notices_of(const struct pfl_view *view, const struct pfl_measure *measure,
                            struct pfl_json *json)
{
    if (measure == view->measure) {
        write_notices(view, json);
        return 0;
    }
    struct pfl_view other = {
        .profile = view->profile, .options = view->options, .error = view->error};
    other.options.event = measure->name;
    int result = pfl_view_open(&other);
    write_notices(&other, json);
    pfl_view_free(&other);
    return result;
}

static int write_measures(const struct pfl_view *view, struct pfl_json *json)
{
    const struct perflet_profile *profile = view->profile;
    pfl_json_open(json, "waitEvents", '[');
    for (size_t i = 0; i < profile->summaries.count; i++)
        pfl_json_number(json, NULL, pfl_is_off_cpu(profile->summaries.items[i].event));
    pfl_json_close(json, "]");
    pfl_json_open(json, "measures", '[');
    pfl_vector_each (measure, &view->measures) {
        if (!measure->samples && measure != view->measure && !measure->is_bytes)
            continue;
        pfl_json_open(json, NULL, '{');
        pfl_json_open(json, "factors", '[');
        for (size_t i = 0; i < profile->summaries.count; i++) {
            struct pfl_weighing weighing = measure->by_event[i];
            if (weighing.time_per_cycle > 0) /* no decimal point, which depends on the locale */
                fprintf(pfl_json_item(json, NULL), "%.0fe-9", weighing.time_per_cycle * 1e9);
            else
                pfl_json_number(json, NULL, weighing.is_shown);
        }
        pfl_json_close(json, "]");
        pfl_json_text(json, "name", measure->name);
        pfl_json_truth(json, "isTime", measure->is_time);
        pfl_json_truth(json, "isBytes", measure->is_bytes);
        pfl_json_truth(json, "hasWaits", measure->has_waits);
        pfl_json_truth(json, "isUserOnly", measure->event->attr->exclude_kernel);
        int result = write_notices_of(view, measure, json);
        if (result < 0)
            return result;
        pfl_json_close(json, "}");
    }
    pfl_json_close(json, "]");
    return 0;
}

static void write_functions(const struct pfl_view *view, struct pfl_json *json)
{
    pfl_json_open(json, "functions", '[');
    for (uint32_t i = 0; i < view->labels.list.count; i++) {
        const struct pfl_label *label = pfl_view_label(view, i);
        pfl_json_open(json, NULL, '{');
        pfl_json_number(json, "kind", label->kind);
        pfl_json_text(json, "name", label->text);
        pfl_json_text(json, "binary", label->binary);
        pfl_json_truth(json, "isInlined", label->always_inlined);
        pfl_json_close(json, "}");
    }
    pfl_json_close(json, "]");
}

static void write_timeline(const struct pfl_page *page, struct pfl_json *json)
{
    const struct perflet_profile *profile = page->view->profile;
    pfl_json_number(json, "from", profile->from / 1000);
    pfl_json_number(json, "until", PFL_MIN(profile->until, profile->duration) / 1000);
    pfl_json_number(json, "step", profile->step / 1000);
    pfl_json_number(json, "wallOrigin", profile->wall_origin / 1000);
    pfl_json_open(json, "losses", '[');
    for (enum pfl_loss_kind kind = 0; kind < PFL_LOSS_KINDS; kind++) {
        pfl_json_open(json, NULL, '[');
        pfl_vector_each (loss, &profile->losses)
            if (loss->kind == kind)
                pfl_json_number(json, NULL, loss->time / 1000);
        pfl_json_close(json, "]");
    }
    pfl_json_close(json, "]");
}

static int write_spans(const struct pfl_page *page, struct pfl_json *json)
{
    struct pfl_families families = {0};
    int result = pfl_families_find(&families, page->view);
    pfl_json_open(json, "spans", '[');
    for (size_t i = 0; result == 0 && i < page->spans.count; i++) {
        const struct pfl_stack_key *key = page->spans.items[i].key;
        pfl_json_open(json, NULL, '{');
        pfl_json_number(json, "samples", page->spans.items[i].count);
        pfl_json_number(json, "pid", page->view->profile->step ? i : key->pid);
        pfl_json_number(json, "tid", page->view->profile->step ? i : key->tid);
        pfl_json_text(json, "name", pfl_thread_name(key));
        pfl_json_text(json, "family", pfl_family_name(&families, key));
        pfl_json_close(json, "}");
    }
    pfl_json_close(json, "]");
    pfl_families_free(&families);
    return result;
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
    const struct pfl_call_tree *tree = &page->tree;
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

static void write_lines(struct pfl_json *json, const struct pfl_source_file *source,
                        struct excerpt excerpt, uint32_t *written)
{
    for (uint32_t number = PFL_MAX(excerpt.first, *written + 1);
         number <= excerpt.last && pfl_source_file_line(source, number); number++) {
        const char *text = pfl_source_file_line(source, number);
        char line[LONGEST_LINE + sizeof "…"];
        snprintf(line, sizeof line, "%.*s%s", LONGEST_LINE, text,
                 strlen(text) > LONGEST_LINE ? "…" : "");
        char key[12];
        snprintf(key, sizeof key, "%" PRIu32, number);
        pfl_json_text(json, key, line);
        *written = number;
    }
}

static int write_files(const struct pfl_page *page, struct pfl_json *json)
{
    excerpt_list excerpts = {0};
    int result = choose_excerpts(page, &excerpts);
    size_t next = 0;
    pfl_json_open(json, "files", '[');
    for (size_t i = 0; result == 0 && i < page->users.count; i++) {
        struct pfl_source_file source;
        uint32_t written = 0;
        result = pfl_source_file_open(&source, page->view, page->users.items[i]);
        pfl_json_open(json, NULL, '{');
        pfl_json_open(json, "lines", '{');
        for (; next < excerpts.count && excerpts.items[next].file == i + 1; next++)
            write_lines(json, &source, excerpts.items[next], &written);
        pfl_json_close(json, "}");
        pfl_json_text(json, "path", page->users.items[i]->file);
        pfl_json_truth(json, "isStale", source.is_stale);
        pfl_json_close(json, "}");
        pfl_source_file_free(&source);
    }
    pfl_json_close(json, "]");
    pfl_vector_free(&excerpts);
    return result;
}

int pfl_page_write_tables(const struct pfl_page *page, struct pfl_json *json)
{
    pfl_json_number(json, "frameCount", page->frames.entries.count);
    pfl_json_number(json, "nodeCount", PFL_MAX(page->tree.list.count, 1));
    pfl_json_number(json, "stackCount", page->stack_count);
    pfl_json_text(json, "title", pfl_heading_title(page->view));
    pfl_json_text(json, "event", page->view->measure->name);
    pfl_json_text(json, "filters", pfl_heading_filters(page->view).text);
    pfl_json_text(json, "unsampled", pfl_heading_unsampled(page->view).text);
    pfl_json_number(json, "lost", pfl_heading_lost(page->view));
    pfl_json_truth(json, "isThrottled", page->view->summary.throttles);
    write_functions(page->view, json);
    write_timeline(page, json);
    int result = write_measures(page->view, json);
    if (result == 0)
        result = write_spans(page, json);
    if (result == 0)
        result = pfl_page_write_lanes(page, json);
    return result < 0 ? result : write_files(page, json);
}
