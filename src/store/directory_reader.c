/* Answers queries from the segments of a directory, which exporters may be writing meanwhile. */
#include "base/error.h"
#include "store/reader.h"
#include "store/segments.h"

/* Those outside the range too, since they may define stacks of the others. */
struct segment_contents {
    const struct pfl_store_question *question;
    const char *path;
    PFL_VECTOR(struct pfl_store_batch) batches;
    bool is_damaged;
};

typedef int segment_visitor(const struct segment_contents *contents, void *context);

static bool is_in_range(const struct segment_contents *contents,
                        const struct pfl_store_batch *batch)
{
    const struct pfl_store_selection *selection = &contents->question->selection;
    return batch->time >= selection->since && batch->time < selection->until;
}

static int read_batches(struct segment_contents *contents, struct pfl_cursor in, bool wants_tables)
{
    while (pfl_cursor_left(&in)) {
        struct pfl_store_batch batch = {0};
        struct pfl_cursor packed;
        int result = pfl_store_batch_next(&in, &batch, &packed);
        if (result == 0 && wants_tables)
            result = pfl_store_batch_unpack(&batch, packed);
        if (result == 0 && !pfl_vector_push(&contents->batches, batch))
            result = -ENOMEM;
        if (result < 0)
            pfl_store_batch_free(&batch);
        if (result < 0 && result != -EBADMSG)
            return result;
        contents->is_damaged |= result < 0;
    }
    return 0;
}

static int visit_segment(const struct pfl_store_question *question, const char *path,
                         bool wants_tables, segment_visitor *visit, void *context)
{
    struct segment_contents contents = {.question = question, .path = path};
    struct pfl_buffer bytes = {0};
    int result = pfl_file_read(path, &bytes);
    if (result == 0)
        result = read_batches(&contents, pfl_cursor_over(bytes.bytes, bytes.size), wants_tables);
    pfl_buffer_free(&bytes);
    if (result == 0)
        result = visit(&contents, context);
    pfl_vector_each (batch, &contents.batches)
        pfl_store_batch_free(batch);
    pfl_vector_free(&contents.batches);

    if (result == -ENOENT) /* it has just expired */
        return 0;
    if (result == -EPROTO)
        pfl_error_set(question->error, EPROTO, "%s is from a later perflet", path);
    else if (result < 0)
        pfl_error_set_system(question->error, -result, "cannot read %s", path);
    return result;
}

static int visit_segments(const struct pfl_store_question *question, bool wants_tables,
                          segment_visitor *visit, void *context)
{
    struct pfl_store_segments segments = {0};
    int result = pfl_store_segments_list(&segments, question->address.name, question->error);
    pfl_vector_each (segment, &segments.list)
        if (result == 0 && segment->end > question->selection.since &&
            segment->start < question->selection.until)
            result = visit_segment(question, segment->path, wants_tables, visit, context);
    pfl_store_segments_free(&segments);
    return result;
}

static int widen(const struct segment_contents *contents, void *context)
{
    struct pfl_store_extent *extent = context;
    pfl_vector_each (batch, &contents->batches) {
        if (!is_in_range(contents, batch))
            continue;
        uint64_t end = (uint64_t)batch->time + PFL_MAX(batch->duration, 1);
        extent->start = extent->end ? PFL_MIN(extent->start, batch->time) : batch->time;
        extent->end = (uint32_t)PFL_MAX(extent->end, PFL_MIN(end, UINT32_MAX));
        extent->longest = PFL_MAX(extent->longest, batch->duration);
    }
    return 0;
}

static int measure(const struct pfl_store_question *question, struct pfl_store_extent *extent)
{
    return visit_segments(question, false, widen, extent);
}

static int load_segment(const struct segment_contents *contents, void *loader)
{
    if (contents->is_damaged)
        pfl_notices_add(pfl_loader_notices(loader),
                        "a batch in %s is damaged or unfinished, and is left out", contents->path);
    int result = 0;
    pfl_vector_each (batch, &contents->batches)
        if (result == 0 && is_in_range(contents, batch))
            result = pfl_loader_add_batch(loader, batch);
    for (enum pfl_store_table table = PFL_STORE_SAMPLES; table--;)
        pfl_vector_each (batch, &contents->batches)
            if (result == 0)
                result = pfl_loader_define(loader, table, pfl_store_batch_rows(batch, table));
    return result;
}

static int load(const struct pfl_store_question *question, struct pfl_loader *loader)
{
    return visit_segments(question, true, load_segment, loader);
}

static int sum_labels_of_segment(const struct segment_contents *contents, void *sums)
{
    struct pfl_buffer buffer = {0};
    int result = 0;
    pfl_vector_each (batch, &contents->batches) {
        struct pfl_cursor rows = pfl_store_batch_rows(batch, PFL_STORE_SAMPLES);
        for (struct pfl_sample_row row;
             result == 0 && is_in_range(contents, batch) && pfl_sample_row_next(&rows, &row);) {
            const char *set = pfl_row_label_set(row.labels, &buffer);
            if (!set)
                result = -ENOMEM;
            else if (pfl_cursor_left(&row.stacks) &&
                     pfl_store_selection_matches(&contents->question->selection, set, false))
                result = pfl_label_sums_add(
                    sums, set, pfl_row_string_is(row.event, PFL_CPU_EVENT) ? row.value : 0);
        }
    }
    pfl_buffer_free(&buffer);
    return result;
}

static int sum_labels(const struct pfl_store_question *question, struct pfl_label_sums *sums)
{
    return visit_segments(question, true, sum_labels_of_segment, sums);
}

const struct pfl_store_reader pfl_directory_reader = {measure, load, sum_labels};
