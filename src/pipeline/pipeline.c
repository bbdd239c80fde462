#include "pipeline/pipeline.h"

#include "base/clock.h"

#include <errno.h>

int pfl_pipeline_init(struct pfl_pipeline *pipeline, const char *machine, bool is_live)
{
    pipeline->tracker.is_live = is_live;
    pipeline->tracker.kernel.is_excluded = true;
    pipeline->tracker.kernel.code = &pipeline->tracker.kernel_code;
    pipeline->scan =
        (struct pfl_proc_scan){.handle = pfl_pipeline_take_made_up, .context = pipeline};
    pipeline->recheck = (struct pfl_recheck){
        .tracker = &pipeline->tracker, .handle = pfl_pipeline_take_made_up, .context = pipeline};
    pipeline->stacks.unwinder = pfl_unwinder_create(machine, is_live);
    if (!pipeline->stacks.unwinder ||
        pfl_languages_init(&pipeline->languages, &pipeline->tracker) < 0)
        return -ENOMEM;
    return pfl_frame_maker_init(&pipeline->frames, &pipeline->tracker.binaries,
                                pipeline->languages.binaries);
}

void pfl_pipeline_free(struct pfl_pipeline *pipeline)
{
    for (size_t i = 0; i < pipeline->derivation_count; i++)
        pipeline->derivations[i].kind->close(&pipeline->derivations[i]);
    pfl_vector_free(&pipeline->attrs);
    pfl_vector_free(&pipeline->sinks);
    pfl_batch_free(&pipeline->batch);
    pfl_span_rings_free(&pipeline->spans);
    pfl_recheck_free(&pipeline->recheck);
    pfl_proc_scan_free(&pipeline->scan);
    pfl_stack_finder_free(&pipeline->stacks);
    pfl_languages_free(&pipeline->languages);
    pfl_tracker_free(&pipeline->tracker);
}

static struct pfl_sample begin_sample(const struct perflet_record *record,
                                      const struct perf_event_attr *attr,
                                      const struct pfl_thread *thread)
{
    uint64_t fixed_period = attr->freq || !attr->sample_period ? 1 : attr->sample_period;
    return (struct pfl_sample){
        .record = record,
        .comm = thread->comm,
        .command_line = thread->space->command_line,
        .period = attr->sample_type & PERF_SAMPLE_PERIOD ? record->sample.period : fixed_period,
        .space = thread->space,
    };
}

static int rename_threads(struct pfl_pipeline *pipeline, const struct perflet_record *sample)
{
    int result = 0;
    pfl_vector_each (each, &pipeline->languages.thread_names) {
        struct perflet_record record = {.type = PERF_RECORD_COMM,
                                        .pid = each->pid,
                                        .tid = each->tid,
                                        .time = sample->time,
                                        .id = sample->id,
                                        .event = sample->event,
                                        .comm = {each->pid, each->tid, each->name}};
        result = result ?: pfl_pipeline_take_made_up(pipeline, &record);
    }
    pipeline->languages.thread_names.count = 0;
    return result;
}

static int deliver(struct pfl_pipeline *pipeline, const struct pfl_thread *thread,
                   struct pfl_sample *sample, bool is_trigger)
{
    if (!is_trigger && pipeline->stacks.work != PFL_STACKS_UNWANTED)
        pfl_frame_maker_fill(&pipeline->frames, sample);
    int result = rename_threads(pipeline, sample->record);
    if (result == 0)
        result = pfl_tracker_note_sample(&pipeline->tracker, thread, sample->record);
    sample->command_line = thread->space->command_line;
    pfl_vector_each (sink, &pipeline->sinks)
        if (result == 0 && (!is_trigger || (*sink)->wants_triggers))
            result = (*sink)->take_sample(*sink, sample);
    return result;
}

static uint64_t pause_end(const struct pfl_pipeline *pipeline)
{
    return __atomic_load_n(&pipeline->is_paused, __ATOMIC_ACQUIRE) ? UINT64_MAX
                                                                   : pipeline->resumed_at;
}

void pfl_pipeline_resume(struct pfl_pipeline *pipeline)
{
    if (pause_end(pipeline) != UINT64_MAX)
        return;
    pipeline->resumed_at = pfl_now();
    __atomic_store_n(&pipeline->is_paused, false, __ATOMIC_RELEASE);
}

static int emit(struct pfl_derivation *derivation, struct perflet_record *record,
                struct pfl_status status)
{
    struct pfl_pipeline *pipeline = derivation->context;
    uint64_t resumed = pause_end(pipeline);
    if (record->time <= resumed)
        return 0;
    if (derivation->kind->is_duration)
        record->sample.period = PFL_MIN(record->sample.period, record->time - resumed);

    const struct pfl_thread *thread =
        pfl_tracker_thread(&pipeline->tracker, record->pid, record->tid);
    if (!thread)
        return -ENOMEM;
    record->event = derivation->event;
    struct pfl_sample sample = begin_sample(record, pipeline->attrs.items[record->event], thread);
    sample.period = record->sample.period;
    sample.chain = record->sample.callchain;
    sample.status = status;
    return deliver(pipeline, thread, &sample, false);
}

int pfl_pipeline_add_event(struct pfl_pipeline *pipeline, const struct perf_event_attr *attr,
                           const struct pfl_derived_event *derived)
{
    if (!pfl_vector_push(&pipeline->attrs, attr))
        return -ENOMEM;
    pipeline->tracker.kernel.is_excluded &= attr->exclude_kernel;
    if (!derived)
        return 0;
    struct pfl_derivation *derivation = &pipeline->derivations[pipeline->derivation_count];
    *derivation =
        (struct pfl_derivation){.kind = derived,
                                .event = pipeline->attrs.count - 1,
                                .attr = attr,
                                .previous = pipeline->derivation_count ? derivation - 1 : NULL,
                                .tracker = &pipeline->tracker,
                                .unwinder = pipeline->stacks.unwinder,
                                .emit = emit,
                                .context = pipeline};
    int result = derived->open(derivation);
    pipeline->derivation_count += result == 0;
    return result;
}

int pfl_pipeline_add_sink(struct pfl_pipeline *pipeline, struct pfl_sink *sink)
{
    return pfl_vector_push(&pipeline->sinks, sink) ? 0 : -ENOMEM;
}

/* Returns 1 if the only sink has taken the sample as a repeat of an earlier one. */
static int offer_as_repeat(const struct pfl_pipeline *pipeline, struct pfl_sample *sample)
{
    struct pfl_sink *sink = pipeline->sinks.count == 1 ? pipeline->sinks.items[0] : NULL;
    if (!sink || !sink->take_repeat || pipeline->tracker.is_live)
        return 0;
    sample->signature = pfl_stack_signature(pipeline->attrs.items[sample->record->event], sample);
    return sample->signature ? sink->take_repeat(sink, sample) : 0;
}

/* Marks all that is not the kernel's as inferred. */
static void doubt_user_frames(struct pfl_sample *sample)
{
    size_t first = 0;
    while (first < sample->chain.nr && sample->chain.ips[first] != (uint64_t)PERF_CONTEXT_USER)
        first++;
    if (first == sample->chain.nr)
        return;
    sample->status.inference = PFL_INFERENCE_UNCONFIRMED;
    sample->status.exact_count = (uint16_t)first;
    sample->unwound = NULL; /* so that the status is stored, rather than the stack's contents */
}

/* Finds the stack again if /proc corrects the mappings, which may also replace the thread. */
static int recheck_stack(struct pfl_pipeline *pipeline, const struct pfl_thread **thread,
                         struct pfl_sample *sample)
{
    const struct perflet_record *record = sample->record;
    const struct perf_event_attr *attr = pipeline->attrs.items[record->event];
    uint64_t version = (*thread)->space->version;
    int is_confirmed =
        pfl_recheck_sample(&pipeline->recheck, record, sample->chain,
                           sample->status.truncation == PERFLET_TRUNCATION_UNKNOWN_CODE);
    *thread = pfl_tracker_thread(&pipeline->tracker, record->pid, record->tid);
    if (is_confirmed < 0 || !*thread)
        return is_confirmed < 0 ? is_confirmed : -ENOMEM;

    int result = 0;
    if ((*thread)->space->version != version) {
        *sample = begin_sample(record, attr, *thread);
        result = pfl_stack_find(&pipeline->stacks, attr, (*thread)->space, NULL, sample);
    }
    if (!is_confirmed)
        doubt_user_frames(sample);
    return result;
}

/* `batched` is NULL, or the entry for which a batch has found a chain. */
static int take_sample(struct pfl_pipeline *pipeline, const struct perflet_record *record,
                       const struct pfl_batch_entry *batched)
{
    int result = pfl_span_rings_advance(&pipeline->spans, record->time);
    if (result < 0)
        return result;
    bool is_trigger = false;
    for (size_t i = 0; !is_trigger && i < pipeline->derivation_count; i++) {
        struct pfl_derivation *derivation = &pipeline->derivations[i];
        is_trigger = derivation->event == record->event;
        if (is_trigger && derivation->kind->accepts &&
            !derivation->kind->accepts(derivation, record))
            return 0;
    }
    if (!is_trigger && record->time < pause_end(pipeline))
        return 0;

    const struct pfl_thread *thread =
        pfl_tracker_thread(&pipeline->tracker, record->pid, record->tid);
    if (!thread)
        return -ENOMEM;
    const struct perf_event_attr *attr = pipeline->attrs.items[record->event];
    struct pfl_sample sample = begin_sample(record, attr, thread);
    result = offer_as_repeat(pipeline, &sample);
    if (result != 0)
        return PFL_MIN(result, 0);

    const struct pfl_chain *unwound = batched && batched->version == thread->space->version
                                          ? pfl_batch_chain(&pipeline->batch, batched)
                                          : NULL;
    result = pfl_stack_find(&pipeline->stacks, attr, thread->space, unwound, &sample);
    if (result == 0 && pipeline->tracker.is_live && sample.source != PFL_CHAIN_GUEST)
        result = recheck_stack(pipeline, &thread, &sample);
    if (result == 0)
        result = deliver(pipeline, thread, &sample, is_trigger);
    for (size_t i = 0; result == 0 && i < pipeline->derivation_count; i++)
        result = pipeline->derivations[i].kind->take_sample(&pipeline->derivations[i], &sample);
    return result;
}

int pfl_pipeline_take_made_up(void *context, const struct perflet_record *given)
{
    struct pfl_pipeline *pipeline = context;
    struct perflet_record record = *given;
    int result = pfl_tracker_apply(&pipeline->tracker, &record);
    if (result == 0)
        result = pfl_languages_take_record(&pipeline->languages, &record);
    if (result == 0)
        result = pfl_span_rings_take_record(&pipeline->spans, &record);
    pfl_vector_each (sink, &pipeline->sinks)
        if (result == 0 && !(pipeline->tracker.is_live && record.type == PFL_RECORD_GAP))
            result = (*sink)->take_record(*sink, &record);
    return result;
}

static bool is_switch(const struct perflet_record *record)
{
    return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}

static int take_other(struct pfl_pipeline *pipeline, const struct perflet_record *record)
{
    bool follows_marks =
        is_switch(record) || record->type == PERF_RECORD_EXIT || pfl_record_is_exec(record);
    int result = follows_marks ? pfl_span_rings_advance(&pipeline->spans, record->time) : 0;
    for (size_t i = 0; result == 0 && i < pipeline->derivation_count; i++)
        if (pipeline->derivations[i].kind->take_record)
            result = pipeline->derivations[i].kind->take_record(&pipeline->derivations[i], record);
    return result < 0 || (pipeline->drops_switches && is_switch(record))
               ? result
               : pfl_pipeline_take_made_up(pipeline, record);
}

static int finish_batch(struct pfl_pipeline *pipeline)
{
    struct pfl_batch *batch = &pipeline->batch;
    if (!batch->entries.count)
        return 0;
    int result = pfl_batch_unwind(batch) ? 0 : -ENOMEM;
    pfl_vector_each (entry, &batch->entries)
        if (result == 0)
            result = entry->space ? take_sample(pipeline, &entry->record, entry)
                                  : take_other(pipeline, &entry->record);
    pfl_batch_clear(batch);
    return result;
}

/* Returns 1 if the record waits in the batch; else that has nothing left which must come first. */
static int offer_to_batch(struct pfl_pipeline *pipeline, const struct perflet_record *record)
{
    struct pfl_batch *batch = &pipeline->batch;
    const struct pfl_thread *thread =
        record->type == PERF_RECORD_SAMPLE
            ? pfl_tracker_find(&pipeline->tracker, record->pid, record->tid)
            : NULL;
    if ((thread && !thread->space->in_exec && !thread->space->guide) || is_switch(record)) {
        if (!pfl_batch_add(batch, record, pipeline->attrs.items[record->event],
                           thread ? thread->space : NULL))
            return -ENOMEM;
        return pfl_batch_is_full(batch) ? finish_batch(pipeline) ?: 1 : 1;
    }
    bool is_of_task = record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT;
    bool must_follow = pfl_record_is_gap(record) ||
                       pfl_batch_may_have(batch, is_of_task ? record->task.pid : record->pid);
    return must_follow ? finish_batch(pipeline) : 0;
}

int pfl_pipeline_take(struct pfl_pipeline *pipeline, const struct perflet_record *record)
{
    int result = pipeline->tracker.is_live ? pfl_proc_scan_prepare(&pipeline->scan, record) : 0;
    if (result == 0 && pfl_batch_threads(&pipeline->batch) > 1)
        result = offer_to_batch(pipeline, record);
    if (result != 0)
        return PFL_MIN(result, 0);
    return record->type == PERF_RECORD_SAMPLE ? take_sample(pipeline, record, NULL)
                                              : take_other(pipeline, record);
}

int pfl_pipeline_adopt(struct pfl_pipeline *pipeline, const struct pfl_thread *thread,
                       uint64_t time)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < pipeline->derivation_count; i++)
        if (pipeline->derivations[i].kind->adopt)
            result = pipeline->derivations[i].kind->adopt(&pipeline->derivations[i], thread, time);
    return result;
}

bool pfl_pipeline_add_thread(struct pfl_pipeline *pipeline)
{
    /* Without copies of stacks there is little to share, and records may not be in their rings. */
    return pipeline->attrs.items[0]->sample_stack_user &&
           pfl_batch_add_thread(&pipeline->batch, pipeline->stacks.unwinder);
}

int pfl_pipeline_end_round(struct pfl_pipeline *pipeline, uint64_t time, bool is_last)
{
    int result = finish_batch(pipeline) ?: pfl_span_rings_end_round(&pipeline->spans, time);
    for (size_t i = 0; result == 0 && i < pipeline->derivation_count; i++)
        if (pipeline->derivations[i].kind->end_round)
            result =
                pipeline->derivations[i].kind->end_round(&pipeline->derivations[i], time, is_last);
    return result < 0 || is_last ? result : pfl_proc_scan_continue(&pipeline->scan);
}

int pfl_pipeline_settle(struct pfl_pipeline *pipeline, bool is_last)
{
    int result = is_last ? 0 : pfl_recheck_sweep(&pipeline->recheck, pfl_now());
    pfl_vector_each (sink, &pipeline->sinks)
        if (result == 0 && (*sink)->settle)
            result = (*sink)->settle(*sink, is_last);
    pfl_languages_settle(&pipeline->languages);
    if (!is_last && pfl_binaries_evict(&pipeline->tracker.binaries)) {
        pfl_unwinder_forget_binaries(pipeline->stacks.unwinder);
        for (size_t i = 1; i < pfl_batch_threads(&pipeline->batch); i++)
            pfl_unwinder_forget_binaries(pipeline->batch.members[i].unwinder);
    }
    return result;
}
