/*
 * The Firefox Profiler's processed format, in which each thread has its own tables, column by
 * column. The profiler upgrades this version of it as it loads.
 */
#include "format/formats.h"
#include "format/json_writer.h"
#include "profile/waits.h"
#include "query/heading.h"
#include "query/tracks.h"

enum {
    PROCESSED_VERSION = 49,
    GECKO_VERSION = 24,
};

/* A label's kind is its category. */
static const char *const colors[PFL_LABEL_KINDS] = {
    "yellow", "orange", "green", "brown", "grey", "red", "lightblue", "purple", "grey"};

#define NONE UINT32_MAX /* written as null */

/* The rows of the tables, which are lists of numbers. */
struct function_row {
    uint32_t name, file, resource;
};

struct frame_row {
    uint32_t function, line, category, inline_depth;
};

struct thread_tables {
    struct pfl_pool strings, resources, functions, frames;
    struct pfl_map frame_of_site; /* these two to the number + 1 */
    struct pfl_map branch_of_stack;
    struct pfl_call_tree tree; /* of frames */
    PFL_VECTOR(uint32_t) keys;
    bool failed;
};

static uint32_t intern(struct thread_tables *thread, struct pfl_pool *pool, const void *row,
                       size_t size)
{
    int number = pfl_pool_add(pool, row, size);
    thread->failed |= number < 0;
    return (uint32_t)number;
}

static uint32_t intern_string(struct thread_tables *thread, const char *text)
{
    return text ? intern(thread, &thread->strings, text, strlen(text)) : NONE;
}

static uint32_t frame_of(const struct pfl_view *view, struct thread_tables *thread, uint32_t site)
{
    uint64_t known = pfl_map_get(&thread->frame_of_site, site);
    if (known)
        return (uint32_t)known - 1;

    const struct perflet_frame *source = view->sites.items[site].frame;
    const struct pfl_label *label = pfl_view_label(view, view->sites.items[site].label);
    uint32_t binary = intern_string(thread, source ? label->binary : "perflet");
    struct function_row function = {intern_string(thread, label->text),
                                    intern_string(thread, source ? label->frame->file : NULL),
                                    intern(thread, &thread->resources, &binary, sizeof binary)};
    struct frame_row frame = {intern(thread, &thread->functions, &function, sizeof function),
                              source && source->line ? source->line : NONE, label->kind, 0};
    for (; source && source->inlined_into; source = source->inlined_into)
        frame.inline_depth++;
    uint32_t number = intern(thread, &thread->frames, &frame, sizeof frame);
    thread->failed |= !pfl_map_set(&thread->frame_of_site, site, (uint64_t)number + 1);
    return number;
}

static int add_stack(struct pfl_view *view, struct thread_tables *thread, uint32_t stack)
{
    const struct pfl_path *path = &view->path;
    if (pfl_map_get(&thread->branch_of_stack, stack))
        return 0;
    if (pfl_view_visit(view, stack) < 0 || !pfl_vector_reserve(&thread->keys, path->length))
        return -ENOMEM;
    for (size_t i = 0; i < path->length; i++)
        thread->keys.items[i] = frame_of(view, thread, path->sites[i]);
    int branch = pfl_call_tree_add(&thread->tree, thread->keys.items, path->length, false, 0);
    if (branch < 0 || thread->failed)
        return -ENOMEM;
    return pfl_map_set(&thread->branch_of_stack, stack, (uint64_t)branch + 1) ? 0 : -ENOMEM;
}

static void write_cell(struct pfl_json *json, uint32_t number)
{
    if (number == NONE)
        pfl_json_raw(json, NULL, "null");
    else
        pfl_json_number(json, NULL, number);
}

static void write_column(struct pfl_json *json, const char *name, const struct pfl_pool *table,
                         size_t offset)
{
    pfl_json_open(json, name, '[');
    for (size_t i = 0; i < table->entries.count; i++)
        write_cell(json, ((const uint32_t *)table->entries.items[i].bytes)[offset / 4]);
    pfl_json_close(json, "]");
}

/* Columns that have one value throughout. `names` has spaces between them. */
static void write_constants(struct pfl_json *json, const char *names, const char *value,
                            size_t rows)
{
    for (int length; (length = (int)strcspn(names, " ")); names += length + !!names[length]) {
        char name[32];
        snprintf(name, sizeof name, "%.*s", length, names);
        pfl_json_open(json, name, '[');
        for (size_t i = 0; i < rows; i++)
            pfl_json_raw(json, NULL, value);
        pfl_json_close(json, "]");
    }
}

static size_t begin_table(struct pfl_json *json, const char *name, size_t rows)
{
    pfl_json_open(pfl_json_line(json), name, '{');
    pfl_json_number(json, "length", rows);
    return rows;
}

static void write_code_tables(struct pfl_json *json, const struct thread_tables *thread)
{
    size_t rows = begin_table(json, "frameTable", thread->frames.entries.count);
    write_column(json, "func", &thread->frames, offsetof(struct frame_row, function));
    write_column(json, "line", &thread->frames, offsetof(struct frame_row, line));
    write_column(json, "category", &thread->frames, offsetof(struct frame_row, category));
    write_column(json, "inlineDepth", &thread->frames, offsetof(struct frame_row, inline_depth));
    write_constants(json, "address", "-1", rows);
    write_constants(json, "subcategory innerWindowID", "0", rows);
    write_constants(json, "nativeSymbol implementation column", "null", rows);
    pfl_json_close(json, "}");

    rows = begin_table(json, "funcTable", thread->functions.entries.count);
    write_column(json, "name", &thread->functions, offsetof(struct function_row, name));
    write_column(json, "fileName", &thread->functions, offsetof(struct function_row, file));
    write_column(json, "resource", &thread->functions, offsetof(struct function_row, resource));
    write_constants(json, "isJS relevantForJS", "false", rows);
    write_constants(json, "lineNumber columnNumber", "null", rows);
    pfl_json_close(json, "}");

    rows = begin_table(json, "resourceTable", thread->resources.entries.count);
    write_column(json, "name", &thread->resources, 0);
    write_constants(json, "type", "1" /* a library */, rows);
    write_constants(json, "lib host", "null", rows);
    pfl_json_close(json, "}");

    begin_table(json, "nativeSymbols", 0);
    write_constants(json, "libIndex address name functionSize", "", 0);
    pfl_json_close(json, "}");
    pfl_json_open(pfl_json_line(json), "stringArray", '[');
    pfl_vector_each (string, &thread->strings.entries)
        pfl_json_text(json, NULL, string->bytes);
    pfl_json_close(json, "]");
}

/* A branch's row is its number less one, which makes that of the top null. */
static void write_stacks(struct pfl_json *json, const struct thread_tables *thread)
{
    const struct pfl_branch *branches =
        thread->tree.list.items ? thread->tree.list.items + 1 : NULL;
    size_t rows = branches ? thread->tree.list.count - 1 : 0;
    begin_table(json, "stackTable", rows);
    pfl_json_open(json, "prefix", '[');
    for (size_t i = 0; i < rows; i++)
        write_cell(json, branches[i].parent - 1);
    pfl_json_close(json, "]");
    pfl_json_open(json, "frame", '[');
    for (size_t i = 0; i < rows; i++)
        write_cell(json, branches[i].key);
    pfl_json_close(json, "]");
    pfl_json_open(json, "category", '[');
    for (size_t i = 0; i < rows; i++) {
        const struct frame_row *frame = thread->frames.entries.items[branches[i].key].bytes;
        write_cell(json, frame->category);
    }
    pfl_json_close(json, "]");
    write_constants(json, "subcategory", "0", rows);
    pfl_json_close(json, "}");
}

/*
 * The profiler draws a sample from halfway to the one before to halfway to the next. This column
 * scales its height to the CPU time, or the events, since the one before. Without it a thread that
 * is mostly idle looks busy.
 */
static void write_cpu_use(struct pfl_json *json, const struct pfl_view *view,
                          const struct pfl_track *track)
{
    pfl_json_open(json, "threadCPUDelta", '[');
    pfl_vector_each (moment, &track->moments) {
        bool is_wait = pfl_profile_is_span(view->profile, moment->stack);
        pfl_json_number(json, NULL, is_wait ? 0 : pfl_moment_weight(view, moment));
    }
    pfl_json_close(json, "]");
}

/* Waits weigh milliseconds, and memory bytes. Else a sample of the usual period weighs 1. */
static void write_samples(struct pfl_json *json, const struct pfl_view *view,
                          const struct thread_tables *thread, const struct pfl_track *track)
{
    const struct pfl_moment *moments = track->moments.items;
    double unit = view->measure->has_waits ? 1e6
                  : view->measure->is_bytes
                      ? 1
                      : (double)PFL_MAX(view->summary.period, 1) / (double)view->summary.samples;
    size_t rows = begin_table(json, "samples", track->moments.count);
    pfl_json_text(json, "weightType",
                  view->measure->has_waits  ? "tracing-ms"
                  : view->measure->is_bytes ? "bytes"
                                            : "samples");
    pfl_json_open(json, "stack", '[');
    for (size_t i = 0; i < rows; i++)
        write_cell(json, (uint32_t)pfl_map_get(&thread->branch_of_stack, moments[i].stack) - 2);
    pfl_json_close(json, "]");
    pfl_json_open(json, "time", '[');
    for (size_t i = 0; i < rows; i++)
        pfl_json_decimal(json, NULL, (double)moments[i].time / 1e6);
    pfl_json_close(json, "]");
    write_cpu_use(json, view, track);
    pfl_json_open(json, "weight", '[');
    for (size_t i = 0; i < rows; i++)
        pfl_json_decimal(json, NULL, (double)pfl_moment_weight(view, &moments[i]) / unit);
    pfl_json_close(json, "]}");
}

static int write_thread(struct pfl_json *json, struct pfl_view *view, const struct pfl_track *track)
{
    struct thread_tables thread = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < track->moments.count; i++)
        result = add_stack(view, &thread, track->moments.items[i].stack);
    if (result == 0) {
        pfl_json_open(pfl_json_line(json), NULL, '{');
        fprintf(pfl_json_item(json, "pid"), "\"%" PRIu32 "\"", track->pid);
        pfl_json_number(json, "tid", track->tid);
        pfl_json_text(json, "name", track->comm);
        pfl_json_text(json, "processName", track->comm);
        pfl_json_truth(json, "isMainThread", track->pid == track->tid);
        pfl_json_text(json, "processType", "default");
        pfl_json_number(json, "processStartupTime", 0);
        pfl_json_raw(json, "processShutdownTime", "null");
        pfl_json_number(json, "registerTime", 0);
        pfl_json_raw(json, "unregisterTime", "null");
        pfl_json_raw(json, "pausedRanges", "[]");
        begin_table(json, "markers", 0);
        write_constants(json, "name data startTime endTime phase category", "", 0);
        pfl_json_close(json, "}");
        write_samples(json, view, &thread, track);
        write_stacks(json, &thread);
        write_code_tables(json, &thread);
        pfl_json_close(json, "}");
    }
    pfl_pool_free(&thread.strings);
    pfl_pool_free(&thread.resources);
    pfl_pool_free(&thread.functions);
    pfl_pool_free(&thread.frames);
    pfl_map_free(&thread.frame_of_site);
    pfl_map_free(&thread.branch_of_stack);
    pfl_call_tree_free(&thread.tree);
    pfl_vector_free(&thread.keys);
    return result;
}

static void write_extra(struct pfl_json *json, const char *label, const char *value)
{
    pfl_json_open(json, NULL, '{');
    pfl_json_text(json, "label", label);
    pfl_json_text(json, "format", "string");
    pfl_json_text(json, "value", value);
    pfl_json_close(json, "}");
}

static void write_meta(struct pfl_json *json, const struct pfl_view *view)
{
    const struct perf_event_attr *attr = view->measure->event->attr;
    pfl_json_open(json, "meta", '{');
    pfl_json_number(json, "version", GECKO_VERSION);
    pfl_json_number(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    pfl_json_number(json, "startTime", 0);
    pfl_json_number(json, "processType", 0);
    pfl_json_truth(json, "symbolicated", true);
    pfl_json_truth(json, "usesOnlyOneStackType", true);
    pfl_json_truth(json, "sourceCodeIsNotOnSearchfox", true);
    pfl_json_raw(json, "markerSchema", "[]");
    pfl_json_decimal(json, "interval",
                     attr->freq && attr->sample_freq ? 1e3 / (double)attr->sample_freq : 1);
    pfl_json_text(json, "product", pfl_heading_title(view));
    pfl_json_open(json, "sampleUnits", '{');
    pfl_json_text(json, "time", "ms");
    pfl_json_text(json, "eventDelay", "ms");
    pfl_json_text(json, "threadCPUDelta", view->measure->is_time ? "ns" : "variable CPU cycles");
    pfl_json_close(json, "}");

    pfl_json_open(json, "extra", '[');
    pfl_json_open(json, NULL, '{');
    pfl_json_text(json, "label", "perflet");
    pfl_json_open(json, "entries", '[');
    write_extra(json, "Samples", pfl_heading_samples(view).text);
    write_extra(json, "Stacks", pfl_heading_stacks(view).text);
    pfl_json_close(json, "]}]");

    pfl_json_open(json, "categories", '[');
    for (size_t kind = 0; kind < PFL_LABEL_KINDS; kind++) {
        pfl_json_open(json, NULL, '{');
        pfl_json_text(json, "name", pfl_label_kind_name((enum pfl_label_kind)kind));
        pfl_json_text(json, "color", colors[kind]);
        pfl_json_raw(json, "subcategories", "[\"Other\"]");
        pfl_json_close(json, "}");
    }
    pfl_json_close(json, "]}");
}

int pfl_write_firefox(struct pfl_view *view)
{
    struct pfl_json *json = &(struct pfl_json){.stream = view->stream};
    pfl_tracks tracks = {0};
    int result = pfl_tracks_collect(view, &tracks);
    pfl_json_open(json, NULL, '{');
    write_meta(json, view);
    write_constants(json, "libs pages counters", "", 0);
    pfl_json_open(json, "threads", '[');
    for (size_t i = 0; result == 0 && i < tracks.count; i++)
        result = write_thread(json, view, &tracks.items[i]);
    pfl_json_close(json, "]}\n");
    pfl_tracks_free(&tracks);
    return result;
}
