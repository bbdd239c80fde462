#include "sink/open_spans.h"

#include "base/label_set.h"
#include "tracker/span_rings.h"

#include <errno.h>

struct thread_spans {
    size_t depth;
    struct open_span {
        uint64_t from;
        uint32_t name; /* its number + 1, or 0 if the beginning was not seen */
    } open[PFL_SPAN_DEPTH];
};

void pfl_open_spans_free(struct pfl_open_spans *spans)
{
    struct thread_spans *thread;
    for (size_t at = 0; (thread = pfl_map_next_pointer(&spans->threads, &at));)
        free(thread);
    pfl_map_free(&spans->threads);
    pfl_buffer_free(&spans->labels);
}

static int end_from(struct thread_spans *thread, struct perflet_profile *profile, size_t depth,
                    uint64_t time)
{
    for (; thread->depth > depth; thread->depth--) {
        struct open_span open = thread->open[thread->depth - 1];
        thread->open[thread->depth - 1] = (struct open_span){0};
        if (!open.name || !(profile->flags & PERFLET_PROFILE_TIMES) || time < profile->from ||
            open.from > profile->until)
            continue;
        struct pfl_program_span span = {open.from, PFL_MAX(time, open.from), open.name - 1};
        if (!pfl_vector_push(&profile->spans.list, span))
            return -ENOMEM;
    }
    return 0;
}

static int take_mark(struct pfl_open_spans *spans, struct perflet_profile *profile,
                     const struct perflet_record *record, uint64_t time)
{
    const struct perflet_ksymbol *mark = &record->ksymbol;
    struct thread_spans *thread = pfl_map_get_pointer(&spans->threads, record->tid);
    if (!thread && (!(thread = calloc(1, sizeof *thread)) ||
                    !pfl_map_set_pointer(&spans->threads, record->tid, thread))) {
        free(thread);
        return -ENOMEM;
    }
    profile->duration = PFL_MAX(profile->duration, time);
    if (!*mark->name)
        return end_from(thread, profile, mark->len, time);

    int name = pfl_pool_add(&profile->spans.names, mark->name, strlen(mark->name));
    if (name < 0)
        return name;
    struct open_span *open = &thread->open[mark->len];
    if ((mark->flags & PFL_KSYMBOL_REMINDER) && open->name == (uint32_t)name + 1)
        return 0;
    int result = end_from(thread, profile, mark->len, time);
    *open = (struct open_span){time, (uint32_t)name + 1};
    thread->depth = mark->len + 1;
    return result;
}

int pfl_open_spans_take_record(struct pfl_open_spans *spans, struct perflet_profile *profile,
                               const struct perflet_record *record, uint64_t time)
{
    if (pfl_record_is_span(record))
        return record->ksymbol.len < PFL_SPAN_DEPTH ? take_mark(spans, profile, record, time) : 0;
    bool is_of_task = record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT;
    if (!is_of_task && !pfl_record_is_exec(record))
        return 0;
    uint32_t tid = is_of_task ? record->task.tid : record->comm.tid;
    struct thread_spans *thread = pfl_map_get_pointer(&spans->threads, tid);
    if (!thread)
        return 0;
    int result = end_from(thread, profile, 0, time);
    pfl_map_remove(&spans->threads, tid);
    free(thread);
    return result;
}

int pfl_open_spans_label(struct pfl_open_spans *spans, const struct perflet_profile *profile,
                         struct pfl_sample *sample)
{
    const struct thread_spans *thread = pfl_map_get_pointer(&spans->threads, sample->record->tid);
    if (!thread || !thread->depth)
        return 0;
    spans->labels.size = 0;
    for (size_t i = 0; i < thread->depth; i++)
        if (thread->open[i].name)
            pfl_label_set_put(&spans->labels,
                              i + 1 == thread->depth ? PFL_SPAN_KEY : PFL_OUTER_SPAN_KEY,
                              profile->spans.names.entries.items[thread->open[i].name - 1].bytes);
    pfl_buffer_string(&spans->labels, "");
    sample->labels = (const char *)spans->labels.bytes;
    return spans->labels.failed ? -ENOMEM : 0;
}

int pfl_open_spans_finish(struct pfl_open_spans *spans, struct perflet_profile *profile)
{
    int result = 0;
    struct thread_spans *thread;
    for (size_t at = 0; result == 0 && (thread = pfl_map_next_pointer(&spans->threads, &at));)
        result = end_from(thread, profile, 0, profile->duration);
    return result;
}
