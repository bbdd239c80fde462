#include <perflet/recorder.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/options.h"
#include "perfdata/output.h"
#include "perfdata/trailer.h"
#include "profile/profile.h"
#include "recorder/drain.h"
#include "recorder/kernel_maps.h"
#include "recorder/sampling.h"
#include "symbol/resolver.h"

#include <perflet/control.h>

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

struct perflet_recorder {
    struct perflet_command *command;
    struct perflet_target target; /* its strings are the caller's, and valid only while opening */
    struct perflet_sampler *sampler;
    struct pfl_output output;
    struct pfl_pipeline pipeline;
    struct pfl_drain drain;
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

static int begin_file(struct perflet_recorder *recorder,
                      const struct perflet_recorder_options *options)
{
    struct pfl_pipeline_options storing = {
        .kept_registers = options->user_registers,
        .keeps_stacks = options->flags & PERFLET_RECORDER_KEEP_STACKS,
        .compresses = options->flags & (PERFLET_RECORDER_KEEP_STACKS | PERFLET_RECORDER_COMPRESS),
        .off_cpu_event = pfl_sampling_off_cpu_event(recorder->sampler, options),
    };
    int result =
        pfl_pipeline_begin(&recorder->pipeline, recorder->sampler, storing, recorder->output.fd);
    if (result == 0)
        result = pfl_binaries_set_debug_directories(&recorder->pipeline.binaries,
                                                    options->debug_directories);
    if (result == 0 && (options->flags & PERFLET_RECORDER_LIVE))
        result = pfl_live_open(recorder->pipeline.events.items, recorder->pipeline.events.count,
                               options->debug_directories, &recorder->pipeline.live);
    bool sees_kernel = false;
    pfl_vector_each (event, &recorder->pipeline.events)
        sees_kernel |= !event->attr->exclude_kernel;
    return result == 0 && sees_kernel ? pfl_kernel_maps_add(&recorder->pipeline) : result;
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
    } else if (target->kind == PERFLET_TARGET_THIS_THREAD) {
        target->pid = (pid_t)syscall(SYS_gettid);
    }
    return result;
}

static int prepare(struct perflet_recorder *recorder, const struct perflet_recorder_options *given,
                   struct perflet_error *error)
{
    struct perflet_recorder_options options = {0};
    recorder->output.fd = -1;
    int result = pfl_drain_init(&recorder->drain, error);
    if (result == 0)
        result = pfl_options_copy(&options, sizeof options, given, error);
    if (result == 0)
        result = choose_target(&recorder->target, &options, error);
    if (result < 0)
        return result;
    if (!keep_texts(recorder, &options))
        return pfl_fail_memory(error);
    recorder->command = options.command;

    /* The events must leave a descriptor for reading binaries and /proc. */
    int spare = fcntl(recorder->drain.stop_fd, F_DUPFD_CLOEXEC, 0);
    result = pfl_output_open(&recorder->output, options.path, error);
    if (result == 0)
        result = pfl_sampling_open(&options, &recorder->target, &recorder->notices,
                                   &recorder->sampler, error);
    pfl_file_close(&spare);
    if (result == 0)
        result = check_writing(recorder, begin_file(recorder, &options), error);
    recorder->drain.sampler = recorder->sampler;
    recorder->drain.threads = (size_t)PFL_MIN(options.threads, PFL_LARGEST_CREW);
    recorder->drain.pipeline = &recorder->pipeline;
    recorder->drain.file_name = pfl_output_name(&recorder->output);
    return result;
}

int perflet_recorder_open(const struct perflet_recorder_options *options,
                          struct perflet_recorder **opened, struct perflet_error *error)
{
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
    pfl_drain_free(&recorder->drain);
    pfl_pipeline_free(&recorder->pipeline);
    perflet_sampler_close(recorder->sampler);
    pfl_output_close(&recorder->output);
    pfl_notices_free(&recorder->notices);
    pfl_vector_free(&recorder->command_line);
    pfl_arena_free(&recorder->arena);
    free(recorder);
}

/* This touches only the descriptors, so it is safe while the drain thread has the sampler. */
static int start_sampling(struct perflet_recorder *recorder, struct perflet_error *error)
{
    return perflet_events_enable(perflet_sampler_events(recorder->sampler), PERFLET_ALL_EVENTS,
                                 error);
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
        result = pfl_pipeline_attach(&recorder->pipeline, &recorder->target, pfl_now(), error);
    if (result == 0)
        result = pfl_drain_start(&recorder->drain, error);
    if (result == 0 && recorder->command)
        result = perflet_command_start(recorder->command, error);
    if (result == 0)
        result = pfl_output_publish(&recorder->output, error);
    if (result == 0 && is_own)
        result = start_sampling(recorder, error);
    recorder->state = result == 0 ? RECORDING : OVER;
    return result;
}

int perflet_recorder_fd(const struct perflet_recorder *recorder)
{
    return recorder->drain.stopped_fd;
}

/* Reading the file back, as a report would, finds exactly the addresses that need names. */
static int store_names(struct perflet_recorder *recorder, struct perflet_profile **profile,
                       struct perflet_error *error)
{
    recorder->pipeline.binaries.paths->is_recording = false;
    struct perflet_reader *reader;
    int result = pfl_reader_open_fd(recorder->output.fd, recorder->drain.file_name, &reader, error);
    if (result == 0)
        result = pfl_profile_create(reader, &recorder->pipeline.binaries, NULL, profile, error);
    if (result < 0)
        return result;

    struct pfl_buffer trailer = {0};
    if (recorder->pipeline.options.keeps_stacks || !pfl_resolver_reads_files)
        pfl_trailer_encode_for_elsewhere(&(*profile)->names, &(*profile)->binaries, &trailer);
    else
        pfl_trailer_encode(&(*profile)->names, &trailer);
    result =
        check_writing(recorder, pfl_writer_append(&recorder->pipeline.writer, &trailer), error);
    pfl_buffer_free(&trailer);
    return result;
}

int perflet_recorder_finish(struct perflet_recorder *recorder, struct perflet_profile **wanted,
                            struct perflet_error *error)
{
    struct perflet_profile *profile = NULL;
    int result = recorder->state == RECORDING
                     ? pfl_drain_stop(&recorder->drain, error)
                     : pfl_fail(error, EINVAL, "nothing is being recorded");
    recorder->state = OVER;
    if (result == 0) {
        const struct perflet_sampler_totals *totals = perflet_sampler_totals(recorder->sampler);
        result = check_writing(
            recorder,
            pfl_pipeline_finish(&recorder->pipeline, totals, recorder->command_line.items), error);
    }
    if (result == 0 && !recorder->pipeline.live)
        result = store_names(recorder, &profile, error);
    if (result == -ENOSPC || result == -EDQUOT || result == -EFBIG)
        pfl_error_remedy(error, "it holds what was recorded until then");

    if (wanted)
        *wanted = result == 0 ? profile : NULL;
    if (!wanted || result < 0)
        perflet_profile_close(profile);
    return result;
}

int perflet_recorder_snapshot(struct perflet_recorder *recorder, uint64_t window, uint32_t flags,
                              struct perflet_profile **profile, struct perflet_error *error)
{
    *profile = NULL;
    if (!recorder->pipeline.live)
        return pfl_fail(error, EINVAL, "only a live recorder has snapshots");
    if (poll(&(struct pollfd){recorder->drain.stopped_fd, POLLIN, 0}, 1, 0) > 0)
        return pfl_drain_stop(&recorder->drain, error);
    return pfl_live_snapshot(recorder->pipeline.live, window, flags, profile, error);
}

const char *perflet_recorder_notice(const struct perflet_recorder *recorder, size_t index)
{
    return pfl_notices_get(&recorder->notices, index);
}
