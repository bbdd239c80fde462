/*
 * The Firefox Profiler's processed format, in which each thread has its own tables, column by
 * column. The profiler upgrades this version of it as it loads.
 */
#include "format/formats.h"
#include "format/json.h"
#include "query/heading.h"
#include "query/tracks.h"

enum {
    PROCESSED_VERSION = 49,
    GECKO_VERSION = 24,
};

/* A label's kind is its category. */
static const char *const colors[PFL_LABEL_KINDS] = {"yellow", "orange",    "green",  "grey",
                                                    "red",    "lightblue", "purple", "grey"};

#define NONE UINT32_MAX /* written as null */

/* The rows of the tables, which are lists of numbers. */
struct function {
    uint32_t name, file, resource;
};

struct frame {
    uint32_t function, line, category, inline_depth;
};

struct thread {
    struct pfl_pool strings, resources, functions, frames;
    struct pfl_map frame_of_site; /* these two to the number + 1 */
    struct pfl_map branch_of_stack;
    struct pfl_branches tree; /* of frames */
    PFL_VECTOR(uint32_t) keys;
    bool failed;
};

static uint32_t intern(struct thread *thread, struct pfl_pool *pool, const void *row, size_t size)
{
    int number = pfl_pool_add(pool, row, size);
    thread->failed |= number < 0;
    return (uint32_t)number;
}

static uint32_t intern_string(struct thread *thread, const char *text)
{
    return text ? intern(thread, &thread->strings, text, strlen(text)) : NONE;
}

static uint32_t frame_of(const struct pfl_view *view, struct thread *thread, uint32_t site)
{
    uint64_t known = pfl_map_get(&thread->frame_of_site, site);
    if (known)
        return (uint32_t)known - 1;

    const struct perflet_frame *source = view->sites.items[site].frame;
    const struct pfl_label *label = pfl_view_label(view, view->sites.items[site].label);
    uint32_t binary = intern_string(thread, source ? label->binary : "perflet");
    struct function function = {intern_string(thread, label->text),
                                intern_string(thread, source ? label->frame->file : NULL),
                                intern(thread, &thread->resources, &binary, sizeof binary)};
    struct frame frame = {intern(thread, &thread->functions, &function, sizeof function),
                          source && source->line ? source->line : NONE, label->kind, 0};
    for (; source && source->inlined_into; source = source->inlined_into)
        frame.inline_depth++;
    uint32_t number = intern(thread, &thread->frames, &frame, sizeof frame);
    thread->failed |= !pfl_map_set(&thread->frame_of_site, site, (uint64_t)number + 1);
    return number;
}

static int add_stack(struct pfl_view *view, struct thread *thread, uint32_t stack)
{
    const struct pfl_path *path = &view->path;
    if (pfl_map_get(&thread->branch_of_stack, stack))
        return 0;
    if (pfl_view_visit(view, stack) < 0 || !pfl_vector_reserve(&thread->keys, path->length))
        return -ENOMEM;
    for (size_t i = 0; i < path->length; i++)
        thread->keys.items[i] = frame_of(view, thread, path->sites[i]);
    int branch = pfl_branches_add(&thread->tree, thread->keys.items, path->length, false, 0);
    if (branch < 0 || thread->failed)
        return -ENOMEM;
    return pfl_map_set(&thread->branch_of_stack, stack, (uint64_t)branch + 1) ? 0 : -ENOMEM;
}

static void write_cell(FILE *stream, size_t row, uint32_t number)
{
    fputs(pfl_json_comma(row), stream);
    if (number == NONE)
        fputs("null", stream);
    else
        fprintf(stream, "%" PRIu32, number);
}

static void write_column(FILE *stream, const char *name, const struct pfl_pool *table,
                         size_t offset)
{
    fprintf(stream, ",\"%s\":[", name);
    for (size_t i = 0; i < table->entries.count; i++)
        write_cell(stream, i, ((const uint32_t *)table->entries.items[i].bytes)[offset / 4]);
    fputc(']', stream);
}

/* Columns that have one value throughout. `names` has spaces between them. */
static void write_constants(FILE *stream, const char *names, const char *value, size_t rows)
{
    for (int length; (length = (int)strcspn(names, " ")); names += length + !!names[length]) {
        fprintf(stream, ",\"%.*s\":[", length, names);
        for (size_t i = 0; i < rows; i++)
            fprintf(stream, "%s%s", pfl_json_comma(i), value);
        fputc(']', stream);
    }
}

static size_t begin_table(FILE *stream, const char *name, size_t rows)
{
    fprintf(stream, ",\n\"%s\":{\"length\":%zu", name, rows);
    return rows;
}

static void write_code_tables(FILE *stream, const struct thread *thread)
{
    size_t rows = begin_table(stream, "frameTable", thread->frames.entries.count);
    write_column(stream, "func", &thread->frames, offsetof(struct frame, function));
    write_column(stream, "line", &thread->frames, offsetof(struct frame, line));
    write_column(stream, "category", &thread->frames, offsetof(struct frame, category));
    write_column(stream, "inlineDepth", &thread->frames, offsetof(struct frame, inline_depth));
    write_constants(stream, "address", "-1", rows);
    write_constants(stream, "subcategory innerWindowID", "0", rows);
    write_constants(stream, "nativeSymbol implementation column", "null", rows);
    fputc('}', stream);

    rows = begin_table(stream, "funcTable", thread->functions.entries.count);
    write_column(stream, "name", &thread->functions, offsetof(struct function, name));
    write_column(stream, "fileName", &thread->functions, offsetof(struct function, file));
    write_column(stream, "resource", &thread->functions, offsetof(struct function, resource));
    write_constants(stream, "isJS relevantForJS", "false", rows);
    write_constants(stream, "lineNumber columnNumber", "null", rows);
    fputc('}', stream);

    rows = begin_table(stream, "resourceTable", thread->resources.entries.count);
    write_column(stream, "name", &thread->resources, 0);
    write_constants(stream, "type", "1" /* a library */, rows);
    write_constants(stream, "lib host", "null", rows);
    fputc('}', stream);

    begin_table(stream, "nativeSymbols", 0);
    write_constants(stream, "libIndex address name functionSize", "", 0);
    fputs("},\n\"stringArray\":[", stream);
    for (size_t i = 0; i < thread->strings.entries.count; i++) {
        fputs(pfl_json_comma(i), stream);
        pfl_quote_json(stream, thread->strings.entries.items[i].bytes);
    }
    fputc(']', stream);
}

/* A branch's row is its number less one, which makes that of the top null. */
static void write_stacks(FILE *stream, const struct thread *thread)
{
    const struct pfl_branch *branches =
        thread->tree.list.items ? thread->tree.list.items + 1 : NULL;
    size_t rows = branches ? thread->tree.list.count - 1 : 0;
    begin_table(stream, "stackTable", rows);
    fputs(",\"prefix\":[", stream);
    for (size_t i = 0; i < rows; i++)
        write_cell(stream, i, branches[i].parent - 1);
    fputs("],\"frame\":[", stream);
    for (size_t i = 0; i < rows; i++)
        write_cell(stream, i, branches[i].key);
    fputs("],\"category\":[", stream);
    for (size_t i = 0; i < rows; i++) {
        const struct frame *frame = thread->frames.entries.items[branches[i].key].bytes;
        write_cell(stream, i, frame->category);
    }
    fputc(']', stream);
    write_constants(stream, "subcategory", "0", rows);
    fputc('}', stream);
}

/* Waits weigh milliseconds. Else a sample of the usual period weighs 1. */
static void write_samples(const struct pfl_view *view, const struct thread *thread,
                          const struct pfl_track *track)
{
    FILE *stream = view->stream;
    const struct pfl_moment *moments = track->moments.items;
    double unit = view->measure->has_waits
                      ? 1e6
                      : (double)PFL_MAX(view->summary.period, 1) / (double)view->summary.samples;
    size_t rows = begin_table(stream, "samples", track->moments.count);
    pfl_json_text(stream, "weightType", view->measure->has_waits ? "tracing-ms" : "samples");
    fputs(",\"stack\":[", stream);
    for (size_t i = 0; i < rows; i++)
        write_cell(stream, i,
                   (uint32_t)pfl_map_get(&thread->branch_of_stack, moments[i].stack) - 2);
    fputs("],\"time\":[", stream);
    for (size_t i = 0; i < rows; i++)
        pfl_json_decimal(stream, i, (double)moments[i].time / 1e6);
    fputs("],\"weight\":[", stream);
    for (size_t i = 0; i < rows; i++)
        pfl_json_decimal(stream, i, (double)pfl_moment_weight(view, &moments[i]) / unit);
    fputs("]}", stream);
}

static int write_thread(struct pfl_view *view, const struct pfl_track *track)
{
    FILE *stream = view->stream;
    struct thread thread = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < track->moments.count; i++)
        result = add_stack(view, &thread, track->moments.items[i].stack);
    if (result == 0) {
        fprintf(stream, "\n{\"pid\":\"%" PRIu32 "\",\"tid\":%" PRIu32, track->pid, track->tid);
        pfl_json_text(stream, "name", track->comm);
        pfl_json_text(stream, "processName", track->comm);
        pfl_json_truth(stream, "isMainThread", track->pid == track->tid);
        fputs(",\"processType\":\"default\",\"processStartupTime\":0,\"processShutdownTime\":null,"
              "\"registerTime\":0,\"unregisterTime\":null,\"pausedRanges\":[]",
              stream);
        begin_table(stream, "markers", 0);
        write_constants(stream, "name data startTime endTime phase category", "", 0);
        fputc('}', stream);
        write_samples(view, &thread, track);
        write_stacks(stream, &thread);
        write_code_tables(stream, &thread);
        fputc('}', stream);
    }
    pfl_pool_free(&thread.strings);
    pfl_pool_free(&thread.resources);
    pfl_pool_free(&thread.functions);
    pfl_pool_free(&thread.frames);
    pfl_map_free(&thread.frame_of_site);
    pfl_map_free(&thread.branch_of_stack);
    pfl_branches_free(&thread.tree);
    pfl_vector_free(&thread.keys);
    return result;
}

static void write_meta(const struct pfl_view *view)
{
    FILE *stream = view->stream;
    const struct perf_event_attr *attr = view->measure->event->attr;
    fprintf(stream,
            "{\"meta\":{\"version\":%d,\"preprocessedProfileVersion\":%d,\"startTime\":0,"
            "\"processType\":0,\"symbolicated\":true,\"usesOnlyOneStackType\":true,"
            "\"sourceCodeIsNotOnSearchfox\":true,\"markerSchema\":[],\"interval\":",
            GECKO_VERSION, PROCESSED_VERSION);
    pfl_json_decimal(stream, 0,
                     attr->freq && attr->sample_freq ? 1e3 / (double)attr->sample_freq : 1);
    pfl_json_text(stream, "product", pfl_heading_title(view));
    fputs(",\"extra\":[{\"label\":\"perflet\",\"entries\":[{\"label\":\"Samples\",\"format\":"
          "\"string\"",
          stream);
    pfl_json_text(stream, "value", pfl_heading_samples(view).text);
    fputs("},{\"label\":\"Stacks\",\"format\":\"string\"", stream);
    pfl_json_text(stream, "value", pfl_heading_stacks(view).text);
    fputs("}]}],\"categories\":[", stream);
    for (size_t kind = 0; kind < PFL_LABEL_KINDS; kind++)
        fprintf(stream, "%s{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
                pfl_json_comma(kind), pfl_label_kind_name((enum pfl_label_kind)kind), colors[kind]);
    fputs("]}", stream);
}

int pfl_write_firefox(struct pfl_view *view)
{
    pfl_tracks tracks = {0};
    int result = pfl_tracks_collect(view, &tracks);
    write_meta(view);
    fputs(",\"libs\":[],\"pages\":[],\"counters\":[],\"threads\":[", view->stream);
    for (size_t i = 0; result == 0 && i < tracks.count; i++) {
        fputs(pfl_json_comma(i), view->stream);
        result = write_thread(view, &tracks.items[i]);
    }
    fputs("]}\n", view->stream);
    pfl_tracks_free(&tracks);
    return result;
}
