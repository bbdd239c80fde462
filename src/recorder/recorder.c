#include <perflet/recorder.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/options.h"
#include "perfdata/output.h"
#include "perfdata/totals.h"
#include "recorder/live.h"
#include "recorder/sampling.h"
#include "recorder/saver.h"
#include "sink/file.h"
#include "sink/operands.h"
#include "sink/profile.h"
#include "source/rings.h"
#include "tracker/kernel_maps.h"

#include <perflet/control.h>

#include <fcntl.h>
#include <poll.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    SNAPSHOT_FLAGS = PERFLET_PROFILE_NO_INLINE | PERFLET_PROFILE_EXACT | PERFLET_PROFILE_CPUS,
};

struct perflet_recorder {
    struct perflet_command *command;
    struct perflet_target target; /* what it points to is valid only while opening */
    struct perflet_sampler *sampler;
    struct pfl_ring_source rings;
    struct pfl_pipeline pipeline;
    struct pfl_name_cache names;
    struct pfl_encoder encoder;

    /* The sinks: a profile and perhaps a file, or else the queue of a live recorder or a saver. */
    struct pfl_profile_sink *profile;
    struct pfl_output output;
    struct pfl_file_sink file;
    struct pfl_operand_sink operands;
    struct pfl_live *live;
    struct pfl_saver *saver;

    enum {
        OPEN,
        RECORDING,
        OVER
    } state;
    struct pfl_notices notices;
    struct pfl_arena arena;
    PFL_VECTOR(char *) command_line;
};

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

static int check_writing(const struct perflet_recorder *recorder, int result,
                         struct perflet_error *error)
{
    if (result < 0)
        pfl_error_set_system(error, -result, "cannot write %s", pfl_output_name(&recorder->output));
    return result;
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
    return check_writing(recorder,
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
        result = check_writing(recorder, build_pipeline(recorder, &options), error);
    if (result == 0)
        result = add_sinks(recorder, &options, error)
                     ?: check_writing(recorder, add_kernel_maps(&recorder->pipeline), error);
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

/* This touches only the descriptors, so it is safe while the recording thread has the sampler. */
static int start_sampling(struct perflet_recorder *recorder, struct perflet_error *error)
{
    return perflet_events_enable(perflet_sampler_events(recorder->sampler), PERFLET_ALL_EVENTS,
                                 error);
}

static bool is_attached_thread(const struct perflet_recorder *recorder, uint32_t tid)
{
    pid_t id = 0;
    for (size_t i = 0; (id = pfl_sampler_process(recorder->sampler, i)) && (uint32_t)id != tid;)
        i++;
    return id;
}

/* Takes up what the target was doing before its events began to run. */
static int attach(struct perflet_recorder *recorder, struct perflet_error *error)
{
    const struct perflet_target *target = &recorder->target;
    struct pfl_pipeline *pipeline = &recorder->pipeline;
    uint64_t time = pfl_now();
    int result = pfl_proc_scan_begin(&pipeline->scan, target->kind, recorder->sampler,
                                     pipeline->derivation_count > 0, error);
    const struct pfl_thread *thread;
    for (size_t at = 0; result == 0 && (thread = pfl_tracker_next(&pipeline->tracker, &at));) {
        bool is_target =
            target->kind == PERFLET_TARGET_PROCESS ||
            (target->kind == PERFLET_TARGET_THREAD && is_attached_thread(recorder, thread->tid));
        if (is_target && pfl_pipeline_adopt(pipeline, thread, time) < 0)
            result = pfl_fail_memory(error);
    }
    return result;
}

int perflet_recorder_start(struct perflet_recorder *recorder, struct perflet_error *error)
{
    if (recorder->state != OPEN)
        return pfl_fail(error, EALREADY, "the recorder was started before");

    /*
     * Another task is described once its events run, so that no change slips through between the
     * two. The calling thread changes nothing meanwhile, and starts last to keep this work
     * unsampled.
     */
    bool is_own = recorder->target.kind == PERFLET_TARGET_THIS_THREAD;
    int result = is_own || recorder->target.kind == PERFLET_TARGET_COMMAND
                     ? 0
                     : start_sampling(recorder, error);
    if (result == 0)
        result = attach(recorder, error);
    if (result == 0)
        result = pfl_ring_source_start(&recorder->rings, error);
    if (result == 0 && recorder->command)
        result = perflet_command_start(recorder->command, error);
    if (result == 0)
        result = recorder->saver ? pfl_saver_start(recorder->saver, error)
                                 : pfl_output_publish(&recorder->output, error);
    if (result == 0 && is_own)
        result = start_sampling(recorder, error);
    recorder->state = result == 0 ? RECORDING : OVER;
    return result;
}

int perflet_recorder_fd(const struct perflet_recorder *recorder)
{
    return recorder->rings.stopped_fd;
}

void perflet_recorder_resume(struct perflet_recorder *recorder)
{
    pfl_pipeline_resume(&recorder->pipeline);
}

void perflet_recorder_save(struct perflet_recorder *recorder)
{
    if (recorder->saver)
        pfl_saver_request(recorder->saver);
}

struct perflet_events *perflet_recorder_events(struct perflet_recorder *recorder)
{
    return perflet_sampler_events(recorder->sampler);
}

/* The file is whole before names are looked up, which may take long. */
static int finish_recording(struct perflet_recorder *recorder, struct pfl_totals *totals,
                            struct perflet_profile **profile)
{
    const struct perflet_sampler_totals *sampled = perflet_sampler_totals(recorder->sampler);
    totals->end = (uint64_t)time(NULL);
    totals->cpu_time =
        (struct pfl_cpu_time){sampled->cpu_time, sampled->unsampled_time, sampled->unsampled_cause};
    pfl_profile_sink_profile(recorder->profile)->cpu_time = totals->cpu_time;

    bool has_file = recorder->output.fd >= 0;
    struct pfl_tracker *tracker = &recorder->pipeline.tracker;
    int result = has_file ? pfl_file_sink_finish(&recorder->file, &tracker->kernel,
                                                 recorder->command_line.items)
                          : 0;
    tracker->binaries.paths->is_recording = false;
    if (result == 0)
        result = pfl_profile_sink_finish(recorder->profile, profile);
    if (result == 0 && has_file)
        result = pfl_file_sink_add_trailer(&recorder->file, &recorder->names, &tracker->binaries,
                                           &tracker->command_lines, totals);
    return result;
}

static int finish_saver(struct perflet_recorder *recorder, const struct pfl_notices *notices,
                        struct perflet_profile **profile, struct perflet_error *error)
{
    int result = pfl_saver_stop(recorder->saver, error);
    recorder->pipeline.tracker.binaries.paths->is_recording = false;
    return result ?: pfl_saver_finish(recorder->saver, notices, profile, error);
}

/* Those that the sampler has added while recording go into `late` too. */
static void take_notices(struct perflet_recorder *recorder, struct pfl_notices *late)
{
    const char *line;
    for (size_t i = 0; (line = perflet_sampler_notice(recorder->sampler, i)); i++)
        if (pfl_pool_find(&recorder->notices.lines, line, strlen(line)) < 0)
            pfl_notices_add(late, "%s", line);
    pfl_languages_explain(&recorder->pipeline.languages, late);
    pfl_span_rings_explain(&recorder->pipeline.spans, late);
    for (size_t i = 0; i < recorder->pipeline.derivation_count; i++) {
        const struct pfl_derivation *derivation = &recorder->pipeline.derivations[i];
        if (derivation->kind->explain)
            derivation->kind->explain(derivation, late);
    }
    pfl_notices_add_all(&recorder->notices, late);
}

int perflet_recorder_finish(struct perflet_recorder *recorder, struct perflet_profile **wanted,
                            struct perflet_error *error)
{
    struct perflet_profile *profile = NULL;
    int result = recorder->state == RECORDING
                     ? pfl_ring_source_stop(&recorder->rings, error)
                     : pfl_fail(error, EINVAL, "nothing is being recorded");
    recorder->state = OVER;
    struct pfl_totals totals = {0};
    if (result == 0)
        take_notices(recorder, &totals.notices);
    if (result == 0 && recorder->saver)
        result = finish_saver(recorder, &totals.notices, &profile, error);
    else if (result == 0 && !recorder->live)
        result = check_writing(recorder, finish_recording(recorder, &totals, &profile), error);
    pfl_notices_free(&totals.notices);
    if (!recorder->saver && (result == -ENOSPC || result == -EDQUOT || result == -EFBIG))
        pfl_error_remedy(error, "it holds what was recorded until then");

    if (wanted)
        *wanted = result == 0 ? profile : NULL;
    if (!wanted || result < 0)
        perflet_profile_close(profile);
    return result;
}

/* Fails unless the recorder is live, is still well, and can be read in that way. */
static int check_reading(struct perflet_recorder *recorder, enum pfl_live_way way,
                         struct perflet_error *error)
{
    if (!recorder->live)
        return pfl_fail(error, EINVAL, "only a live recorder has samples, cuts and snapshots");
    if (pfl_ring_source_has_failed(&recorder->rings))
        return pfl_ring_source_stop(&recorder->rings, error);
    pfl_languages_explain(&recorder->pipeline.languages, &recorder->notices);
    pfl_span_rings_explain(&recorder->pipeline.spans, &recorder->notices);
    return pfl_live_choose(recorder->live, way, error);
}

int perflet_recorder_next(struct perflet_recorder *recorder, int timeout_ms,
                          const struct perflet_named_sample **sample, struct perflet_error *error)
{
    uint64_t end = timeout_ms > 0 ? pfl_now() + (uint64_t)timeout_ms * PFL_MILLISECOND : 0;
    for (;;) {
        int result = check_reading(recorder, PFL_LIVE_SAMPLES, error);
        if (result < 0)
            return result;
        result = pfl_live_next(recorder->live, sample, &recorder->notices);
        if (result != -EAGAIN)
            return result < 0 ? pfl_fail_memory(error) : result;

        uint64_t now = pfl_now();
        int left = timeout_ms < 0 ? -1 : (int)((PFL_MAX(end, now) - now) / PFL_MILLISECOND);
        struct pollfd watched[] = {{recorder->live->queue.ready_fd, POLLIN, 0},
                                   {recorder->rings.stopped_fd, POLLIN, 0}};
        if (poll(watched, PFL_COUNT(watched), left) <= 0)
            return pfl_fail(error, EAGAIN, "no sample is ready");
    }
}

int perflet_recorder_cut(struct perflet_recorder *recorder, uint32_t flags,
                         struct perflet_profile **profile, struct perflet_error *error)
{
    *profile = NULL;
    if (flags & ~(uint32_t)(SNAPSHOT_FLAGS | PERFLET_PROFILE_TIMES))
        return pfl_fail(error, EINVAL, "a cut cannot have the profile flags %#x", flags);
    int result = check_reading(recorder, PFL_LIVE_CUTS, error);
    if (result == 0 && pfl_live_cut(recorder->live, flags, profile) < 0)
        result = pfl_fail_memory(error);
    return result;
}

int perflet_recorder_snapshot(struct perflet_recorder *recorder, uint64_t window, uint32_t flags,
                              struct perflet_profile **profile, struct perflet_error *error)
{
    *profile = NULL;
    if (flags & ~(uint32_t)SNAPSHOT_FLAGS)
        return pfl_fail(error, EINVAL, "a snapshot cannot have the profile flags %#x", flags);
    int result = check_reading(recorder, PFL_LIVE_SNAPSHOTS, error);
    if (result == 0 && pfl_live_snapshot(recorder->live, window, flags, profile) < 0)
        result = pfl_fail_memory(error);
    return result;
}

const struct perflet_event *perflet_recorder_event(const struct perflet_recorder *recorder,
                                                   size_t index)
{
    return index < recorder->encoder.events.count ? &recorder->encoder.events.items[index] : NULL;
}

const char *perflet_recorder_notice(const struct perflet_recorder *recorder, size_t index)
{
    return pfl_notices_get(&recorder->notices, index);
}
