/* Opens a recorder: its events, its pipeline, and the sinks that its options ask for. */
#include "recorder/recorder.h"

#include "base/file.h"
#include "base/options.h"
#include "recorder/sampling.h"
#include "tracker/kernel_maps.h"

#include <perflet/control.h>

#include <fcntl.h>
#include <sys/utsname.h>

static bool keep_texts(struct perflet_recorder *recorder,
                       const struct perflet_recorder_options *options)
{
    for (char *const *word = options->command_line; word && *word; word++) {
        char *copy = pfl_arena_copy(&recorder->arena, *word, strlen(*word));
        if (!copy || !pfl_vector_push(&recorder->command_line, copy))
            return false;
    }
    return pfl_vector_push(&recorder->command_line, NULL);
}

static int add_events(struct perflet_recorder *recorder,
                      const struct perflet_recorder_options *options)
{
    recorder->encoder.kept_registers = options->user_registers;
    recorder->encoder.keeps_stacks = options->flags & PERFLET_RECORDER_KEEP_STACKS;
    const struct perflet_event *event;
    int result = 0;
    for (size_t i = 0; result == 0 && (event = perflet_sampler_event(recorder->sampler, i)); i++) {
        const struct pfl_derived_event *derived =
            pfl_sampling_derived(recorder->sampler, options, i);
        result = pfl_pipeline_add_event(&recorder->pipeline, event->attr, derived);
        if (result == 0 && derived && derived->trigger_filter)
            result = perflet_events_set_filter(perflet_sampler_events(recorder->sampler), i,
                                               derived->trigger_filter, NULL);
        if (result == 0)
            result = pfl_encoder_add_event(&recorder->encoder, event, derived);
    }
    return result;
}

static int add_live_sink(struct perflet_recorder *recorder, uint64_t flags)
{
    recorder->names.is_beside_recorder = true;
    recorder->live = calloc(1, sizeof *recorder->live);
    if (!recorder->live)
        return -ENOMEM;
    recorder->live->names = &recorder->names;
    recorder->live->rings = &recorder->rings;
    recorder->live->queue.adds_labels = flags & PERFLET_RECORDER_LABELS;
    recorder->rings.watches_cpu_time = true;
    int result = pfl_live_begin(recorder->live, &recorder->encoder);
    return result < 0 ? result
                      : pfl_pipeline_add_sink(&recorder->pipeline, &recorder->live->queue.sink);
}

static bool compresses(const struct perflet_recorder_options *options)
{
    return options->flags & (PERFLET_RECORDER_KEEP_STACKS | PERFLET_RECORDER_COMPRESS);
}

static int add_recording_sinks(struct perflet_recorder *recorder,
                               const struct perflet_recorder_options *options)
{
    struct pfl_encoder *encoder = &recorder->encoder;
    recorder->profile =
        pfl_profile_sink_open(encoder->events.items, encoder->events.count,
                              &(struct perflet_profile_options){0}, &recorder->names);
    if (!recorder->profile ||
        pfl_profile_set_paths(pfl_profile_sink_profile(recorder->profile),
                              pfl_output_name(&recorder->output), NULL,
                              options->debug_directories) < 0 ||
        pfl_pipeline_add_sink(&recorder->pipeline, &recorder->profile->sink) < 0)
        return -ENOMEM;
    recorder->profile->counter.postpones_movable = true;
    if (recorder->output.fd < 0)
        return 0;

    pfl_operand_sink_init(&recorder->operands, &recorder->names, recorder->pipeline.frames.kernel);
    if (pfl_pipeline_add_sink(&recorder->pipeline, &recorder->operands.sink) < 0)
        return -ENOMEM;
    int result = pfl_file_sink_begin(&recorder->file, encoder, &recorder->output,
                                     recorder->command_line.items, compresses(options));
    return result < 0 ? result : pfl_pipeline_add_sink(&recorder->pipeline, &recorder->file.sink);
}

static int add_sinks(struct perflet_recorder *recorder,
                     const struct perflet_recorder_options *options, struct perflet_error *error)
{
    recorder->pipeline.tracker.reads_command_lines =
        !(options->flags & (PERFLET_RECORDER_NO_COMMAND_LINES | PERFLET_RECORDER_LIVE));
    struct pfl_part_settings parts = {.encoder = &recorder->encoder,
                                      .names = &recorder->names,
                                      .command_line = recorder->command_line.items,
                                      .compresses = compresses(options)};
    if (pfl_saver_is_wanted(options))
        return pfl_saver_open(options, parts, &recorder->rings, &recorder->saver, error);
    return pfl_recorder_check_writing(recorder,
                                      options->flags & PERFLET_RECORDER_LIVE
                                          ? add_live_sink(recorder, options->flags)
                                          : add_recording_sinks(recorder, options),
                                      error);
}

/* Follows the sinks, which get these records. */
static int add_kernel_maps(struct pfl_pipeline *pipeline)
{
    bool sees_kernel = false;
    pfl_vector_each (attr, &pipeline->attrs)
        sees_kernel |= !(*attr)->exclude_kernel;
    int result = sees_kernel ? pfl_kernel_maps_read(pfl_pipeline_take_made_up, pipeline) : 0;
    if (pipeline->tracker.kernel.text)
        pipeline->tracker.kernel.identity = pfl_kallsyms_identity();
    return result;
}

/* The kernel reports a mapping only to the events of the thread that makes it. */
static bool misses_mappings(const struct perflet_target *target)
{
    return target->kind == PERFLET_TARGET_THIS_THREAD || target->kind == PERFLET_TARGET_THREAD ||
           target->cpus || (target->flags & PERFLET_TARGET_NO_INHERIT);
}

static int build_pipeline(struct perflet_recorder *recorder,
                          const struct perflet_recorder_options *options)
{
    struct pfl_pipeline *pipeline = &recorder->pipeline;
    struct utsname system = {.machine = ""};
    uname(&system);
    recorder->names.kernel = &pipeline->tracker.kernel;
    int result = pfl_pipeline_init(pipeline, system.machine, true);
    if (result == 0)
        result = pfl_binaries_set_debug_directories(&pipeline->tracker.binaries,
                                                    options->debug_directories);
    pipeline->languages.reads_processes = !(options->flags & PERFLET_RECORDER_NATIVE_FRAMES) &&
                                          options->call_graph != PERFLET_CALL_GRAPH_NONE;
    if (result == 0)
        result = add_events(recorder, options);
    if (!(options->flags & PERFLET_RECORDER_LIVE))
        pipeline->spans = (struct pfl_span_rings){.tracker = &pipeline->tracker,
                                                  .handle = pfl_pipeline_take_made_up,
                                                  .context = pipeline};
    pipeline->recheck.misses_mappings = misses_mappings(&recorder->target);
    pipeline->drops_switches =
        pipeline->derivation_count && !(options->flags & PERFLET_RECORDER_SWITCHES);
    pipeline->is_paused = options->flags & PERFLET_RECORDER_PAUSED;
    pfl_vector_each (attr, &pipeline->attrs)
        pipeline->scan.reads_data |= (*attr)->mmap_data;
    return result;
}

static int choose_target(struct perflet_target *target,
                         const struct perflet_recorder_options *options,
                         struct perflet_error *error)
{
    int result = pfl_options_copy(target, sizeof *target, options->target, error);
    target->size = sizeof *target;
    if (!options->target && options->command) {
        target->kind = PERFLET_TARGET_COMMAND;
        target->pid = perflet_command_pid(options->command);
    }
    return result;
}

static int prepare(struct perflet_recorder *recorder, const struct perflet_recorder_options *given,
                   struct perflet_error *error)
{
    struct perflet_recorder_options options = {0};
    recorder->output.fd = -1;
    int result = pfl_ring_source_init(&recorder->rings, error);
    if (result == 0)
        result = pfl_options_copy(&options, sizeof options, given, error);
    if (result == 0)
        result = choose_target(&recorder->target, &options, error);
    if (result < 0)
        return result;
    if (!keep_texts(recorder, &options))
        return pfl_fail_memory(error);
    recorder->command = options.command;
    recorder->rings.pipeline = &recorder->pipeline;

    /* The events must leave a descriptor for reading binaries and /proc. */
    int spare = fcntl(recorder->rings.stop_fd, F_DUPFD_CLOEXEC, 0);
    result = pfl_output_open(&recorder->output, pfl_saver_is_wanted(&options) ? NULL : options.path,
                             error);
    if (result == 0)
        result = pfl_sampling_open(&options, &recorder->target, &recorder->notices,
                                   &recorder->sampler, error);
    pfl_file_close(&spare);
    if (result == 0)
        result = pfl_recorder_check_writing(recorder, build_pipeline(recorder, &options), error);
    if (result == 0)
        result = add_sinks(recorder, &options, error)
                     ?: pfl_recorder_check_writing(recorder, add_kernel_maps(&recorder->pipeline),
                                                   error);
    for (size_t i = 0; result == 0 && i < recorder->pipeline.derivation_count; i++) {
        struct pfl_derivation *derivation = &recorder->pipeline.derivations[i];
        if (derivation->kind->prepare)
            result = derivation->kind->prepare(derivation, &options, recorder->sampler, error);
    }
    recorder->rings.sampler = recorder->sampler;
    recorder->rings.threads = (size_t)PFL_MIN(options.threads, PFL_LARGEST_CREW);
    recorder->rings.file_name = pfl_output_name(&recorder->output);
    return result;
}

int perflet_recorder_open(const struct perflet_recorder_options *options,
                          struct perflet_recorder **opened, struct perflet_error *error)
{
    *opened = NULL;
    /* The two shared libraries both look into a command and a list of events. */
    if (strcmp(perflet_version(), PFL_VERSION) != 0)
        return pfl_fail(error, ELIBBAD, "libperflet-profile %s needs libperflet %s, not %s",
                        PFL_VERSION, PFL_VERSION, perflet_version());
    struct perflet_recorder *recorder = calloc(1, sizeof *recorder);
    int result = recorder ? prepare(recorder, options, error) : pfl_fail_memory(error);
    if (result < 0)
        perflet_recorder_close(recorder);
    *opened = result < 0 ? NULL : recorder;
    return result;
}

void perflet_recorder_close(struct perflet_recorder *recorder)
{
    if (!recorder)
        return;
    pfl_ring_source_stop(&recorder->rings, NULL);
    pfl_saver_close(recorder->saver);
    pfl_ring_source_free(&recorder->rings);
    if (recorder->live)
        pfl_live_free(recorder->live);
    free(recorder->live);
    pfl_profile_sink_close(recorder->profile);
    pfl_file_sink_free(&recorder->file);
    pfl_operand_sink_free(&recorder->operands);
    pfl_encoder_free(&recorder->encoder);
    pfl_name_cache_free(&recorder->names);
    pfl_pipeline_free(&recorder->pipeline);
    perflet_sampler_close(recorder->sampler);
    pfl_output_close(&recorder->output);
    pfl_notices_free(&recorder->notices);
    pfl_vector_free(&recorder->command_line);
    pfl_arena_free(&recorder->arena);
    free(recorder);
}
