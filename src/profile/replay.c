#include "profile/replay.h"

#include "base/error.h"
#include "base/text.h"

int pfl_replay_begin(struct pfl_replay *replay, struct perflet_reader *reader,
                     struct pfl_binaries *binaries, struct perflet_error *error)
{
    *replay = (struct pfl_replay){.reader = reader, .tasks.binaries = binaries};
    replay->unwinder = pfl_unwinder_create(reader->machine, false);
    return replay->unwinder ? 0 : pfl_fail_memory(error);
}

void pfl_replay_end(struct pfl_replay *replay)
{
    pfl_unwinder_destroy(replay->unwinder);
    pfl_tasks_free(&replay->tasks);
}

static uint64_t period_of(const struct perf_event_attr *attr, const struct perflet_sample *sample)
{
    if (attr->sample_type & PERF_SAMPLE_PERIOD)
        return sample->period;
    return attr->freq || !attr->sample_period ? 1 : attr->sample_period;
}

static int find_stack(struct pfl_replay *replay, struct pfl_replayed *step)
{
    const struct perflet_record *record = step->record;
    const struct perf_event_attr *attr = replay->reader->events.items[record->event].attr;
    step->thread = pfl_tasks_thread(&replay->tasks, record->pid, record->tid);
    if (!step->thread)
        return -ENOMEM;

    step->period = period_of(attr, &record->sample);
    step->chain = record->sample.callchain;
    if (!pfl_status_unpack(&record->sample, &step->status) || step->chain.nr < 2) {
        const struct pfl_chain *unwound =
            pfl_unwind(replay->unwinder, attr, record, step->thread->space);
        step->chain = (struct perflet_callchain){unwound->count, unwound->entries};
        step->status = unwound->status;
    }
    return 0;
}

int pfl_replay_next(struct pfl_replay *replay, struct pfl_replayed *step,
                    struct perflet_error *error)
{
    int result = perflet_reader_next(replay->reader, &step->record, error);
    if (result <= 0)
        return result;

    const struct perflet_record *record = step->record;
    if ((record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
        pfl_text_starts_with(record->mmap.filename, PFL_KERNEL_MAPPING))
        replay->kernel_text = record->mmap.pgoff;
    result = record->type == PERF_RECORD_SAMPLE ? find_stack(replay, step)
                                                : pfl_tasks_apply(&replay->tasks, record);
    return result < 0 ? pfl_fail_memory(error) : 1;
}
