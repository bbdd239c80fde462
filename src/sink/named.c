#include "sink/named.h"

#include "runtime/generated_code.h"

#include <errno.h>

const struct perflet_place *pfl_named_sink_place(struct pfl_named_sink *sink,
                                                 struct pfl_code_address frame)
{
    uint64_t time = sink->taken.record->time;
    if (!frame.binary->generated)
        return pfl_place_table_get(&sink->places, frame);
    if (pfl_generated_update(frame.binary, time) < 0)
        return NULL;
    return pfl_place_table_look_up(&sink->places, frame, time);
}

static int place_stack(struct pfl_named_sink *sink, const struct pfl_sample *sample)
{
    uint64_t time = sample->record->time;
    int has_reuses = sample->generated ? pfl_generated_update(sample->generated, time) : 0;
    for (size_t i = 0; has_reuses >= 0 && i < sample->depth; i++) {
        /* In a stack that it has unwound, perf shows a user's call by its last byte. */
        struct pfl_code_address frame = sample->frames[i];
        frame.is_return &=
            sample->source != PFL_CHAIN_UNWOUND || frame.binary->kind == PFL_BINARY_KERNEL;
        sink->stack[i] = has_reuses && frame.binary->generated
                             ? pfl_place_table_look_up(&sink->places, frame, time)
                             : pfl_place_table_get(&sink->places, frame);
        if (!sink->stack[i])
            return -ENOMEM;
        const struct perflet_frame *callee = i ? sink->stack[i - 1]->frame : NULL;
        if (callee && (callee->flags & PERFLET_FRAME_FOLDED) &&
            !(sink->stack[i - 1] = pfl_place_table_choose(
                  &sink->places, sample->frames[i - 1].binary, sink->stack[i - 1], sink->stack[i])))
            return -ENOMEM;
    }
    return PFL_MIN(has_reuses, 0);
}

static int take_sample(struct pfl_sink *base, const struct pfl_sample *sample)
{
    struct pfl_named_sink *sink = (struct pfl_named_sink *)base;
    const struct perf_event_attr *attr = sink->members.events[sample->record->event].attr;
    bool has_stack = !sink->skips_stacks && (attr->sample_type & PERF_SAMPLE_CALLCHAIN);
    sink->taken = *sample;
    sink->member = (struct pfl_member){0};
    sink->sample = (struct perflet_named_sample){
        .comm = sample->comm,
        .stack = sink->stack,
        .depth = has_stack ? sample->depth : 0,
        .truncation = sample->status.truncation,
        .exact_depth = has_stack ? sample->exact_depth : 0,
        .wait = sample->status.wait,
    };
    sink->caveats.truncated[(uint8_t)sample->status.truncation] += has_stack;
    sink->caveats.inferred[(uint8_t)sample->status.inference] += has_stack;
    return has_stack ? place_stack(sink, sample) : 0;
}

static int take_record(struct pfl_sink *base, const struct perflet_record *record)
{
    struct pfl_named_sink *sink = (struct pfl_named_sink *)base;
    struct pfl_loss loss = pfl_loss_of(record);
    sink->caveats.losses[loss.kind] += loss.count;
    sink->lost += loss.kind == PFL_LOSS_THROTTLED ? 0 : loss.count;
    bool is_module = (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
                     (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    return is_module ? pfl_place_table_add_module(&sink->places, &record->mmap) : 0;
}

void pfl_named_sink_init(struct pfl_named_sink *sink, const struct perflet_event *events,
                         size_t count, struct pfl_name_cache *names)
{
    sink->sink = (struct pfl_sink){.take_sample = take_sample, .take_record = take_record};
    sink->members = (struct pfl_members){.events = events, .event_count = count};
    sink->places.names = names;
}

void pfl_named_sink_free(struct pfl_named_sink *sink)
{
    pfl_members_free(&sink->members);
    pfl_place_table_free(&sink->places);
}

int pfl_named_sink_next(struct pfl_named_sink *sink)
{
    const struct perflet_record *record = sink->taken.record;
    int result = record ? pfl_members_next(&sink->members, &sink->taken, &sink->member) : 0;
    if (result <= 0) {
        sink->taken.record = NULL;
        return result;
    }
    if (sink->member.event != record->event) {
        sink->member_record = *record;
        sink->member_record.event = sink->member.event;
        record = &sink->member_record;
    }
    sink->sample.record = record;
    sink->sample.period = sink->member.period;
    sink->sample.lost = sink->lost;
    sink->lost = 0;
    return 1;
}
