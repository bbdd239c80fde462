#include "recorder/pipeline.h"

#include "base/error.h"
#include "binary/jit_files.h"

#include <sys/utsname.h>

static bool has_off_cpu(const struct pfl_pipeline *pipeline)
{
    return pipeline->options.off_cpu_event != SIZE_MAX;
}

/* Queues the record that was encoded into the scratch space with that `size`. */
static int enqueue_encoded(struct pfl_pipeline *pipeline, uint64_t time, int size)
{
    if (size < 0)
        return size;
    void *copy = malloc((size_t)size);
    if (!copy || !pfl_order_add(&pipeline->order, time, copy)) {
        free(copy);
        return -ENOMEM;
    }
    memcpy(copy, pipeline->scratch, (size_t)size);
    return 0;
}

static int enqueue(struct pfl_pipeline *pipeline, const struct perflet_record *record)
{
    return enqueue_encoded(pipeline, record->time,
                           perflet_codec_encode(pipeline->stored.items[record->event].codec, record,
                                                pipeline->scratch, sizeof pipeline->scratch, NULL));
}

static int add_wait(void *context, struct perflet_record *sample, struct pfl_status status)
{
    struct pfl_pipeline *pipeline = context;
    sample->event = pipeline->options.off_cpu_event;
    sample->id = pipeline->events.items[sample->event].ids[0];
    return enqueue_encoded(pipeline, sample->time,
                           pfl_stored_encode_chain(&pipeline->stored.items[sample->event], sample,
                                                   status, pipeline->scratch));
}

static int describe_events(struct pfl_pipeline *pipeline, const struct perflet_sampler *sampler)
{
    const struct pfl_pipeline_options *options = &pipeline->options;
    for (const struct perflet_event *event;
         (event = perflet_sampler_event(sampler, pipeline->events.count));)
        if (!pfl_vector_push(&pipeline->events, *event) ||
            !pfl_vector_push(&pipeline->stored, (struct pfl_stored_event){0}))
            return -ENOMEM;
    for (size_t i = 0; i < pipeline->events.count; i++) {
        struct pfl_storing how = {options->kept_registers, options->keeps_stacks,
                                  i == options->off_cpu_event};
        int result =
            pfl_stored_describe(&pipeline->stored.items[i], pipeline->events.items[i].attr, how);
        if (result < 0)
            return result;
        pipeline->events.items[i].attr = &pipeline->stored.items[i].attr.known;
        if (how.is_off_cpu)
            pipeline->events.items[i].name = PERFLET_OFF_CPU_EVENT;
    }
    return 0;
}

int pfl_pipeline_begin(struct pfl_pipeline *pipeline, const struct perflet_sampler *sampler,
                       struct pfl_pipeline_options options, int fd)
{
    struct utsname system = {.machine = ""};
    uname(&system);
    pipeline->options = options;
    pipeline->tasks.binaries = &pipeline->binaries;
    pipeline->unwinder = pfl_unwinder_create(system.machine, true);
    pipeline->existing =
        (struct pfl_existing){.handle = pfl_pipeline_add_made_up, .context = pipeline};
    pipeline->waits = (struct pfl_waits){.handle = add_wait,
                                         .context = pipeline,
                                         .tasks = &pipeline->tasks,
                                         .unwinder = pipeline->unwinder};

    int result = describe_events(pipeline, sampler);
    if (result < 0 || !pipeline->unwinder || !pipeline->stored.items)
        return result < 0 ? result : -ENOMEM;
    pfl_pace_init(&pipeline->pace, pipeline->stored.items[0].sampled,
                  has_off_cpu(pipeline) &&
                      pipeline->stored.items[options.off_cpu_event].sampled->exclude_kernel);
    result =
        pfl_writer_begin(&pipeline->writer, fd, pipeline->events.items, pipeline->events.count);
    if (result == 0 && has_off_cpu(pipeline))
        result = pfl_writer_name_event(&pipeline->writer, options.off_cpu_event);
    return result == 0 && options.compresses ? pfl_writer_compress(&pipeline->writer) : result;
}

void pfl_pipeline_free(struct pfl_pipeline *pipeline)
{
    for (void *record; (record = pfl_order_take(&pipeline->order, UINT64_MAX));)
        free(record);
    pfl_order_free(&pipeline->order);
    pfl_live_close(pipeline->live);
    pfl_vector_each (stored, &pipeline->stored)
        perflet_codec_close(stored->codec);
    pfl_vector_free(&pipeline->stored);
    pfl_vector_free(&pipeline->events);
    pfl_writer_free(&pipeline->writer);
    pfl_batch_free(&pipeline->batch);
    pfl_waits_free(&pipeline->waits);
    pfl_existing_free(&pipeline->existing);
    pfl_unwinder_destroy(pipeline->unwinder);
    pfl_tasks_free(&pipeline->tasks);
    pfl_binaries_free(&pipeline->binaries);
}

int pfl_pipeline_attach(struct pfl_pipeline *pipeline, const struct perflet_target *target,
                        uint64_t time, struct perflet_error *error)
{
    int result = pfl_existing_begin(&pipeline->existing, target, error);
    const struct pfl_map *threads = &pipeline->tasks.threads;
    for (size_t i = 0; result == 0 && has_off_cpu(pipeline) && i < threads->capacity; i++) {
        const struct pfl_thread *thread = (const void *)(uintptr_t)threads->slots[i].value;
        bool is_target =
            thread &&
            (target->kind == PERFLET_TARGET_PROCESS ||
             (target->kind == PERFLET_TARGET_THREAD && thread->tid == (uint32_t)target->pid));
        if (is_target && pfl_waits_adopt(&pipeline->waits, thread->pid, thread->tid, time) < 0)
            result = pfl_fail_memory(error);
    }
    return result;
}

/* `*chain` is NULL, or what a batch has found. */
static int unwind(struct pfl_pipeline *pipeline, const struct perflet_record *record,
                  const struct pfl_chain **chain)
{
    const struct perf_event_attr *attr = pipeline->stored.items[record->event].sampled;
    struct pfl_thread *thread = pfl_tasks_thread(&pipeline->tasks, record->pid, record->tid);
    if (!thread)
        return -ENOMEM;
    if (!*chain)
        *chain = pfl_unwind(pipeline->unwinder, attr, record, thread->space);
    int added = (*chain)->status.truncation == PERFLET_TRUNCATION_UNKNOWN_CODE
                    ? pfl_existing_mend(&pipeline->existing, record, thread->space)
                    : 0;
    if (added > 0)
        *chain = pfl_unwind(pipeline->unwinder, attr, record, thread->space);
    if (thread->space->jit)
        pfl_jit_files_watch(thread->space->jit->jit);
    pfl_pace_note(&pipeline->pace, attr, record, *chain);
    return PFL_MIN(added, 0);
}

static int add_sample(struct pfl_pipeline *pipeline, const struct perflet_record *given,
                      const struct pfl_chain *chain)
{
    const struct pfl_stored_event *stored = &pipeline->stored.items[given->event];
    bool is_at_switch = given->event == pipeline->options.off_cpu_event;
    int result = unwind(pipeline, given, &chain);
    if (result == 0 && has_off_cpu(pipeline))
        result = pfl_waits_note_sample(&pipeline->waits, given, chain, is_at_switch);
    if (result < 0 || is_at_switch)
        return result;
    if (!(stored->sampled->sample_type & PERF_SAMPLE_CALLCHAIN))
        return enqueue(pipeline, given);

    struct perflet_record record = *given;
    if ((stored->attr.known.sample_type & PERF_SAMPLE_STACK_USER) &&
        (chain->is_from_window || chain->status.truncation))
        return enqueue_encoded(pipeline, record.time,
                               pfl_stored_encode_stack(stored, &record, chain, pipeline->scratch));
    record.sample.callchain = (struct perflet_callchain){chain->count, chain->entries};
    return enqueue_encoded(
        pipeline, record.time,
        pfl_stored_encode_chain(stored, &record, chain->status, pipeline->scratch));
}

int pfl_pipeline_add_made_up(void *context, const struct perflet_record *given)
{
    struct pfl_pipeline *pipeline = context;
    struct perflet_record record = *given;
    if (record.type == PERF_RECORD_MMAP2) {
        if (!pfl_binaries_capture(&pipeline->binaries, &record.mmap))
            return -ENOMEM;
        if (record.mmap.build_id.size)
            record.misc |= PFL_MISC_MMAP_BUILD_ID;
    }
    int result = pfl_tasks_apply(&pipeline->tasks, &record);
    return result < 0 ? result : enqueue(pipeline, &record);
}

static bool is_switch(const struct perflet_record *record)
{
    return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}

static int add_other(struct pfl_pipeline *pipeline, const struct perflet_record *record)
{
    int result = 0;
    if (record->type == PERF_RECORD_MMAP2)
        pfl_pace_note_mapping(&pipeline->pace, record->time);
    if (record->type == PERF_RECORD_LOST)
        pipeline->lost += record->lost.lost;
    if (record->type == PERF_RECORD_LOST_SAMPLES)
        pipeline->dropped += record->lost.lost;
    if (has_off_cpu(pipeline))
        result = pfl_waits_note(&pipeline->waits, record);
    return result < 0 || (is_switch(record) && has_off_cpu(pipeline))
               ? result
               : pfl_pipeline_add_made_up(pipeline, record);
}

static int finish_batch(struct pfl_pipeline *pipeline)
{
    struct pfl_batch *batch = &pipeline->batch;
    if (!batch->entries.count)
        return 0;
    int result = pfl_batch_unwind(batch) ? 0 : -ENOMEM;
    pfl_vector_each (entry, &batch->entries)
        if (result == 0)
            result = entry->space
                         ? add_sample(pipeline, &entry->record, pfl_batch_chain(batch, entry))
                         : add_other(pipeline, &entry->record);
    pfl_batch_clear(batch);
    return result;
}

/* Returns 1 if the record waits in the batch; else that has nothing left which must come first. */
static int offer_to_batch(struct pfl_pipeline *pipeline, const struct perflet_record *record)
{
    struct pfl_batch *batch = &pipeline->batch;
    const struct pfl_thread *thread =
        record->type == PERF_RECORD_SAMPLE
            ? pfl_tasks_find(&pipeline->tasks, record->pid, record->tid)
            : NULL;
    if ((thread && !thread->space->in_exec) || is_switch(record)) {
        if (!pfl_batch_add(batch, record, pipeline->stored.items[record->event].sampled,
                           thread ? thread->space : NULL))
            return -ENOMEM;
        return pfl_batch_is_full(batch) ? finish_batch(pipeline) ?: 1 : 1;
    }
    bool is_of_task = record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT;
    bool must_follow = record->type == PERF_RECORD_LOST ||
                       pfl_batch_may_have(batch, is_of_task ? record->task.pid : record->pid);
    return must_follow ? finish_batch(pipeline) : 0;
}

int pfl_pipeline_add(struct pfl_pipeline *pipeline, const struct perflet_record *record)
{
    int result = pfl_existing_prepare(&pipeline->existing, record);
    if (result == 0 && pfl_batch_threads(&pipeline->batch) > 1)
        result = offer_to_batch(pipeline, record);
    if (result != 0)
        return PFL_MIN(result, 0);
    return record->type == PERF_RECORD_SAMPLE ? add_sample(pipeline, record, NULL)
                                              : add_other(pipeline, record);
}

bool pfl_pipeline_add_thread(struct pfl_pipeline *pipeline)
{
    /* Without copies of stacks there is little to share, and records may not be in their rings. */
    return pipeline->stored.items[0].sampled->sample_stack_user &&
           pfl_batch_add_thread(&pipeline->batch, pipeline->unwinder);
}

int pfl_pipeline_end_round(struct pfl_pipeline *pipeline, uint64_t time, bool is_last)
{
    int result = finish_batch(pipeline);
    if (result == 0 && has_off_cpu(pipeline))
        result = pfl_waits_end_round(&pipeline->waits, time, is_last);
    return result < 0 || is_last ? result : pfl_existing_continue(&pipeline->existing);
}

/* Returns how many records it wrote, or a negative errno. */
static long write_up_to(struct pfl_pipeline *pipeline, uint64_t time)
{
    long count = 0;
    for (struct perf_event_header *record; (record = pfl_order_take(&pipeline->order, time));) {
        int result = pipeline->live ? pfl_live_put(pipeline->live, record)
                                    : pfl_writer_add(&pipeline->writer, record);
        free(record);
        if (result < 0)
            return result;
        count += !pipeline->live;
    }
    return count;
}

int pfl_pipeline_settle(struct pfl_pipeline *pipeline)
{
    long count = write_up_to(pipeline, pipeline->settled_time);
    pipeline->settled_time = pipeline->order.latest;
    return count > 0 ? pfl_writer_end_round(&pipeline->writer) : (int)count;
}

static int add_untold(struct pfl_pipeline *pipeline, uint32_t type, uint64_t all, uint64_t told)
{
    struct perflet_record rest = {.type = type, .time = pipeline->order.latest};
    rest.id = pipeline->events.items[0].ids[0];
    rest.lost = (struct perflet_lost){rest.id, all - told};
    return all > told ? enqueue(pipeline, &rest) : 0;
}

int pfl_pipeline_finish(struct pfl_pipeline *pipeline, const struct perflet_sampler_totals *totals,
                        char *const *command_line)
{
    long result = add_untold(pipeline, PERF_RECORD_LOST, totals->lost, pipeline->lost);
    if (result == 0)
        result = add_untold(pipeline, PERF_RECORD_LOST_SAMPLES, totals->dropped, pipeline->dropped);
    if (result == 0)
        result = write_up_to(pipeline, UINT64_MAX);
    return result < 0 ? (int)result
                      : pfl_writer_finish(&pipeline->writer, &pipeline->binaries, command_line);
}
