#include "recorder/pipeline.h"

#include <errno.h>
#include <sys/utsname.h>

static int describe_event(struct pfl_stored_event *stored, const struct perf_event_attr *sampled,
                          uint64_t kept_registers)
{
    struct perf_event_attr *attr = &stored->attr.known;
    stored->sampled = sampled;
    pfl_attr_copy(&stored->attr, sampled);
    if (attr->sample_type & PERF_SAMPLE_STACK_USER) {
        attr->sample_type &=
            ~(uint64_t)(PERF_SAMPLE_STACK_USER | (kept_registers ? 0 : PERF_SAMPLE_REGS_USER));
        attr->sample_stack_user = 0;
        attr->sample_regs_user = kept_registers;
        attr->exclude_callchain_user = 0;
    }
    /* perf before 6.0 refuses a file that mentions the count of lost records. */
    if (!(attr->sample_type & PERF_SAMPLE_READ))
        attr->read_format = PERF_FORMAT_ID;
    attr->size = pfl_attr_smallest_size(&stored->attr);
    return perflet_codec_open(attr, &stored->codec, NULL);
}

int pfl_pipeline_begin(struct pfl_pipeline *pipeline, const struct perflet_sampler *sampler,
                       uint64_t kept_registers, int fd)
{
    struct utsname system = {.machine = ""};
    uname(&system);
    pipeline->tasks.binaries = &pipeline->binaries;
    pipeline->unwinder = pfl_unwinder_create(system.machine, true);

    for (const struct perflet_event *event;
         (event = perflet_sampler_event(sampler, pipeline->events.count));)
        if (!pfl_vector_push(&pipeline->events, *event) ||
            !pfl_vector_push(&pipeline->stored, (struct pfl_stored_event){0}))
            return -ENOMEM;
    for (size_t i = 0; i < pipeline->events.count; i++) {
        int result = describe_event(&pipeline->stored.items[i], pipeline->events.items[i].attr,
                                    kept_registers);
        if (result < 0)
            return result;
        pipeline->events.items[i].attr = &pipeline->stored.items[i].attr.known;
    }
    if (!pipeline->unwinder || !pipeline->stored.items)
        return -ENOMEM;
    pfl_pace_init(&pipeline->pace, pipeline->stored.items[0].sampled);
    return pfl_writer_begin(&pipeline->writer, fd, pipeline->events.items, pipeline->events.count);
}

void pfl_pipeline_free(struct pfl_pipeline *pipeline)
{
    for (void *record; (record = pfl_order_take(&pipeline->order, UINT64_MAX));)
        free(record);
    pfl_order_free(&pipeline->order);
    pfl_vector_each (stored, &pipeline->stored)
        perflet_codec_close(stored->codec);
    pfl_vector_free(&pipeline->stored);
    pfl_vector_free(&pipeline->events);
    pfl_writer_free(&pipeline->writer);
    pfl_unwinder_destroy(pipeline->unwinder);
    pfl_tasks_free(&pipeline->tasks);
    pfl_binaries_free(&pipeline->binaries);
}

static int enqueue(struct pfl_pipeline *pipeline, const struct perflet_record *record)
{
    int size = perflet_codec_encode(pipeline->stored.items[record->event].codec, record,
                                    pipeline->scratch, sizeof pipeline->scratch, NULL);
    if (size < 0)
        return size;
    void *copy = malloc((size_t)size);
    if (!copy || !pfl_order_add(&pipeline->order, record->time, copy)) {
        free(copy);
        return -ENOMEM;
    }
    memcpy(copy, pipeline->scratch, (size_t)size);
    return 0;
}

static void keep_registers(struct perflet_registers *registers, uint64_t kept, uint64_t values[64])
{
    const uint64_t *from = registers->values;
    size_t count = 0;
    for (uint64_t left = registers->mask; left; left &= left - 1, from++)
        if (left & -left & kept)
            values[count++] = *from;
    *registers = (struct perflet_registers){registers->abi, registers->mask & kept, values};
}

static int add_sample(struct pfl_pipeline *pipeline, struct perflet_record *record)
{
    const struct perf_event_attr *attr = pipeline->stored.items[record->event].sampled;
    if (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
        return enqueue(pipeline, record);
    struct pfl_thread *thread = pfl_tasks_thread(&pipeline->tasks, record->pid, record->tid);
    if (!thread)
        return -ENOMEM;

    const struct pfl_chain *chain = pfl_unwind(pipeline->unwinder, attr, record, thread->space);
    pfl_pace_note(&pipeline->pace, attr, record, chain->stack_used);
    uint64_t registers[64];
    struct pfl_status status = chain->status;
    uint64_t word = pfl_status_pack(status);
    keep_registers(&record->sample.regs_user,
                   pipeline->stored.items[record->event].attr.known.sample_regs_user, registers);
    record->sample.callchain = (struct perflet_callchain){chain->count, chain->entries};
    record->sample.rest = (struct perflet_bytes){&word, sizeof word};

    /* Beside a large payload, the longest chains do not fit in a record. */
    int result;
    while ((result = enqueue(pipeline, record)) == -EMSGSIZE && record->sample.callchain.nr) {
        record->sample.callchain.nr /= 2;
        status.truncation = PERFLET_TRUNCATION_TOO_DEEP;
        word = pfl_status_pack(status);
    }
    return result;
}

int pfl_pipeline_add(void *context, const struct perflet_record *given)
{
    struct pfl_pipeline *pipeline = context;
    struct perflet_record record = *given;
    if (record.type == PERF_RECORD_SAMPLE)
        return add_sample(pipeline, &record);

    if (record.type == PERF_RECORD_LOST)
        pipeline->lost += record.lost.lost;
    if (record.type == PERF_RECORD_MMAP2) {
        if (!pfl_binaries_capture(&pipeline->binaries, &record.mmap))
            return -ENOMEM;
        if (record.mmap.build_id.size)
            record.misc |= PFL_MISC_MMAP_BUILD_ID;
    }
    int result = pfl_tasks_apply(&pipeline->tasks, &record);
    return result < 0 ? result : enqueue(pipeline, &record);
}

/* Returns how many records it wrote, or a negative errno. */
static long write_up_to(struct pfl_pipeline *pipeline, uint64_t time)
{
    long count = 0;
    for (struct perf_event_header *record; (record = pfl_order_take(&pipeline->order, time));) {
        int result = pfl_writer_add(&pipeline->writer, record);
        free(record);
        if (result < 0)
            return result;
        count++;
    }
    return count;
}

int pfl_pipeline_settle(struct pfl_pipeline *pipeline)
{
    long count = write_up_to(pipeline, pipeline->settled_time);
    pipeline->settled_time = pipeline->order.latest;
    return count > 0 ? pfl_writer_end_round(&pipeline->writer) : (int)count;
}

int pfl_pipeline_finish(struct pfl_pipeline *pipeline, uint64_t lost, char *const *command_line)
{
    long result = 0;
    if (lost > pipeline->lost) {
        struct perflet_record rest = {.type = PERF_RECORD_LOST, .time = pipeline->order.latest};
        rest.id = pipeline->events.items[0].ids[0];
        rest.lost = (struct perflet_lost){rest.id, lost - pipeline->lost};
        result = enqueue(pipeline, &rest);
    }
    if (result == 0)
        result = write_up_to(pipeline, UINT64_MAX);
    return result < 0 ? (int)result
                      : pfl_writer_finish(&pipeline->writer, &pipeline->binaries, command_line);
}
