/* <perflet/samples.h>: a file, through the pipeline, to the caller. */
#include "reading/samples.h"

#include "base/error.h"
#include "base/options.h"

enum {
    KNOWN_FLAGS = (PERFLET_SAMPLES_ALL_RECORDS << 1) - 1,
};

static int set_up(struct perflet_samples *samples, struct perflet_reader *reader,
                  const struct perflet_samples_options *options)
{
    struct pfl_file_source *source = &samples->source;
    samples->flags = options->flags;
    pfl_named_sink_init(&samples->named, reader->events.items, reader->events.count,
                        options->flags & PERFLET_SAMPLES_NO_NAMES ? NULL : &source->names);
    samples->named.skips_stacks = options->flags & PERFLET_SAMPLES_NO_STACKS;
    source->pipeline.stacks.work =
        samples->named.skips_stacks ? PFL_STACKS_UNWANTED : PFL_STACKS_AS_GIVEN;
    int result =
        pfl_file_source_init(source, reader, options->root_directory, options->debug_directories);
    return result < 0 ? result : pfl_pipeline_add_sink(&source->pipeline, &samples->named.sink);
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
    if (!samples || set_up(samples, reader, &options) < 0) {
        perflet_samples_close(samples);
        return pfl_fail_memory(error);
    }
    *opened = samples;
    return 0;
}

void perflet_samples_close(struct perflet_samples *samples)
{
    if (!samples)
        return;
    pfl_named_sink_free(&samples->named);
    pfl_file_source_free(&samples->source);
    free(samples);
}

static void explain(struct perflet_samples *samples)
{
    uint64_t *losses = samples->named.caveats.losses;
    if (losses[PFL_LOSS_LOST] && !samples->source.reader->is_own)
        losses[PFL_LOSS_DROPPED] = 0; /* perf repeats its lost records as these */
    pfl_caveats_explain(&samples->named.caveats, &samples->source.notices);
    pfl_name_cache_explain(&samples->source.names, &samples->source.notices);
}

static const struct perflet_named_sample *present_other(struct perflet_samples *samples,
                                                        const struct perflet_record *record)
{
    const struct pfl_thread *thread =
        pfl_tracker_find(&samples->source.pipeline.tracker, record->pid, record->tid);
    samples->other =
        (struct perflet_named_sample){.record = record, .comm = thread ? thread->comm : ""};
    return &samples->other;
}

int perflet_samples_next(struct perflet_samples *samples,
                         const struct perflet_named_sample **sample, struct perflet_error *error)
{
    int result;
    while ((result = pfl_named_sink_next(&samples->named)) == 0) {
        const struct perflet_record *record;
        result = pfl_file_source_step(&samples->source, &record, error);
        if (result <= 0) {
            explain(samples);
            return result;
        }
        if (record->type != PERF_RECORD_SAMPLE && (samples->flags & PERFLET_SAMPLES_ALL_RECORDS)) {
            *sample = present_other(samples, record);
            return 1;
        }
    }
    *sample = &samples->named.sample;
    return result < 0 ? pfl_fail_memory(error) : 1;
}

static enum pfl_address_context context_of(struct perflet_samples *samples, uint64_t address)
{
    const struct pfl_sample *sample = &samples->named.taken;
    uint64_t text = samples->source.pipeline.tracker.kernel.text;
    bool in_kernel;
    if (address == sample->record->sample.ip)
        in_kernel =
            (sample->record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    else
        in_kernel =
            !pfl_space_find(sample->space, address) &&
            ((text && address >= text) || pfl_place_table_module(&samples->named.places, address));
    return sample->source == PFL_CHAIN_GUEST ? PFL_ELSEWHERE
           : in_kernel                       ? PFL_IN_KERNEL
                                             : PFL_IN_USER;
}

int perflet_samples_locate(struct perflet_samples *samples, uint64_t address,
                           const struct perflet_place **place, struct perflet_error *error)
{
    if (!samples->named.taken.record)
        return pfl_fail(error, EINVAL, "there is no sample to locate an address in");
    *place = pfl_named_sink_place(&samples->named,
                                  pfl_frame_maker_locate(&samples->source.pipeline.frames,
                                                         samples->named.taken.space, address,
                                                         context_of(samples, address)));
    return *place ? 0 : pfl_fail_memory(error);
}

const char *perflet_samples_notice(const struct perflet_samples *samples, size_t index)
{
    return pfl_notices_get(&samples->source.notices, index);
}
