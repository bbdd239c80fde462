#include "profile/identify.h"
#include "profile/locator.h"

#include "base/error.h"
#include "base/options.h"
#include "perfdata/trailer.h"
#include "profile/trust.h"

enum {
    KNOWN_FLAGS = PERFLET_SAMPLES_NO_NAMES | PERFLET_SAMPLES_NO_STACKS,
};

struct perflet_samples {
    struct pfl_binaries binaries;
    struct pfl_replay replay;
    struct pfl_replayed step;
    struct pfl_trust trust;
    struct pfl_notices notices;
    struct perflet_named_sample sample;
    PFL_VECTOR(const struct perflet_place *) stack;
    struct pfl_locator locator;
};

static int set_up(struct perflet_samples *samples, struct perflet_reader *reader,
                  const struct perflet_samples_options *options, struct perflet_error *error)
{
    struct pfl_locator *locator = &samples->locator;
    locator->binaries = &samples->binaries;
    locator->options.is_other_kernel = pfl_identify_is_other_kernel(reader);
    locator->notices = &samples->notices;
    locator->wants_names = !(options->flags & PERFLET_SAMPLES_NO_NAMES);
    if (pfl_binaries_set_debug_directories(&samples->binaries, options->debug_directories) < 0 ||
        pfl_binaries_set_root(&samples->binaries, options->root_directory) < 0)
        return pfl_fail_memory(error);

    int result = pfl_trailer_decode(reader->file, &samples->binaries, &locator->names);
    if (result == -ENOMEM)
        return pfl_fail_memory(error);
    if (result < 0) {
        pfl_name_set_free(&locator->names);
        pfl_notices_add(&samples->notices,
                        "the names stored in %s cannot be read; looking them up in the binaries",
                        reader->name);
    }

    result = pfl_replay_begin(&samples->replay, reader, &samples->binaries, error);
    samples->replay.work =
        options->flags & PERFLET_SAMPLES_NO_STACKS ? PFL_STACKS_UNWANTED : PFL_STACKS_AS_GIVEN;
    return result;
}

int perflet_samples_open(struct perflet_reader *reader, const struct perflet_samples_options *given,
                         struct perflet_samples **opened, struct perflet_error *error)
{
    struct perflet_samples_options options;
    *opened = NULL;
    int result = pfl_options_copy(&options, sizeof options, given, error);
    if (result < 0)
        return result;
    if (options.flags & ~(uint32_t)KNOWN_FLAGS)
        return pfl_fail(error, EINVAL, "the flags %#x for samples are unknown", options.flags);

    struct perflet_samples *samples = calloc(1, sizeof *samples);
    result = samples ? set_up(samples, reader, &options, error) : pfl_fail_memory(error);
    if (result < 0)
        perflet_samples_close(samples);
    else
        *opened = samples;
    return result;
}

void perflet_samples_close(struct perflet_samples *samples)
{
    if (!samples)
        return;
    pfl_locator_free(&samples->locator);
    pfl_replay_end(&samples->replay);
    pfl_binaries_free(&samples->binaries);
    pfl_vector_free(&samples->stack);
    pfl_notices_free(&samples->notices);
    free(samples);
}

static unsigned flags_after(uint64_t marker)
{
    return marker == (uint64_t)PERF_CONTEXT_USER     ? 0
           : marker == (uint64_t)PERF_CONTEXT_KERNEL ? PFL_ADDRESS_IN_KERNEL
                                                     : PFL_ADDRESS_IN_GUEST;
}

static int place_stack(struct perflet_samples *samples)
{
    const struct pfl_replayed *step = &samples->step;
    struct perflet_callchain chain =
        step->source == PFL_CHAIN_GUEST ? step->record->sample.callchain : step->chain;
    if (!pfl_vector_reserve(&samples->stack, (size_t)chain.nr))
        return -ENOMEM;

    unsigned guest = step->source == PFL_CHAIN_GUEST ? PFL_ADDRESS_IN_GUEST : 0;
    unsigned flags = guest;
    for (size_t i = 0; i < chain.nr; i++) {
        uint64_t address = chain.ips[i];
        if (address >= (uint64_t)PERF_CONTEXT_MAX) {
            flags = guest ? guest : flags_after(address);
            continue;
        }
        bool is_shown_as_call = flags == PFL_ADDRESS_IS_RETURN && step->source == PFL_CHAIN_UNWOUND;
        const struct pfl_space *space = pfl_replay_space(&samples->replay, step->thread, address);
        const struct perflet_place *place = pfl_locator_get(
            &samples->locator, space, address - is_shown_as_call, is_shown_as_call ? 0 : flags);
        if (!place)
            return -ENOMEM;
        samples->stack.items[samples->stack.count++] = place;
        flags |= PFL_ADDRESS_IS_RETURN;
    }
    return 0;
}

static int take_sample(struct perflet_samples *samples)
{
    const struct pfl_replayed *step = &samples->step;
    const struct perf_event_attr *attr =
        samples->replay.reader->events.items[step->record->event].attr;
    samples->locator.options.kernel_text = samples->replay.kernel_text;
    samples->stack.count = 0;
    if (samples->replay.work != PFL_STACKS_UNWANTED &&
        (attr->sample_type & PERF_SAMPLE_CALLCHAIN)) {
        pfl_trust_count(&samples->trust, step->status, &(struct perflet_summary){0});
        if (place_stack(samples) < 0)
            return -ENOMEM;
    }
    samples->sample = (struct perflet_named_sample){
        .record = step->record,
        .comm = step->thread->comm,
        .period = step->period,
        .stack = samples->stack.items,
        .depth = samples->stack.count,
        .truncation = step->status.truncation,
    };
    return 0;
}

static int take_other(struct perflet_samples *samples, const struct perflet_record *record)
{
    samples->trust.lost += record->type == PERF_RECORD_LOST ? record->lost.lost : 0;
    samples->trust.dropped += record->type == PERF_RECORD_LOST_SAMPLES ? record->lost.lost : 0;
    bool is_module = (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
                     (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    return is_module ? pfl_locator_add_module(&samples->locator, &record->mmap) : 0;
}

static void note_missing_binaries(struct perflet_samples *samples)
{
    const struct pfl_binary *first = NULL;
    size_t count = 0;
    pfl_vector_each (binary, &samples->binaries.list)
        if ((*binary)->failure == ENOENT &&
            pfl_map_get(&samples->locator.resolvers, (*binary)->index) && !count++)
            first = *binary;
    if (first)
        pfl_identify_note_missing(&samples->notices, first, count);
}

int perflet_samples_next(struct perflet_samples *samples,
                         const struct perflet_named_sample **sample, struct perflet_error *error)
{
    int result;
    while ((result = pfl_replay_next(&samples->replay, &samples->step, error)) > 0) {
        const struct perflet_record *record = samples->step.record;
        if (record->type == PERF_RECORD_SAMPLE) {
            *sample = &samples->sample;
            return take_sample(samples) < 0 ? pfl_fail_memory(error) : 1;
        }
        if (take_other(samples, record) < 0)
            return pfl_fail_memory(error);
    }
    samples->sample.record = NULL;
    pfl_trust_explain(&samples->trust, &samples->notices);
    note_missing_binaries(samples);
    return result;
}

int perflet_samples_locate(struct perflet_samples *samples, uint64_t address,
                           const struct perflet_place **place, struct perflet_error *error)
{
    const struct perflet_record *record = samples->sample.record;
    if (!record)
        return pfl_fail(error, EINVAL, "there is no sample to locate an address in");

    const struct pfl_space *space = samples->step.thread->space;
    uint64_t text = samples->replay.kernel_text;
    bool in_kernel;
    if (address == record->sample.ip)
        in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    else
        in_kernel = !pfl_space_find(space, address) &&
                    ((text && address >= text) || pfl_locator_module(&samples->locator, address));
    unsigned flags = samples->step.source == PFL_CHAIN_GUEST ? PFL_ADDRESS_IN_GUEST
                     : in_kernel                             ? PFL_ADDRESS_IN_KERNEL
                                                             : 0;
    *place = pfl_locator_get(&samples->locator, space, address, flags);
    return *place ? 0 : pfl_fail_memory(error);
}

const char *perflet_samples_notice(const struct perflet_samples *samples, size_t index)
{
    return pfl_notices_get(&samples->notices, index);
}
