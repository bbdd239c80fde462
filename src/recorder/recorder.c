#include <perflet/recorder.h>

#include "base/error.h"
#include "base/options.h"
#include "perfdata/output.h"
#include "perfdata/trailer.h"
#include "profile/profile.h"
#include "recorder/drain.h"
#include "recorder/existing.h"
#include "recorder/kernel_maps.h"

#include <perflet/control.h>

#include <sys/syscall.h>
#include <sys/utsname.h>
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
    const char *debug_directories;
    PFL_VECTOR(char *) command_line;
};

static int plan_call_graph(struct perflet_recorder *recorder,
                           const struct perflet_recorder_options *options,
                           struct perflet_sampler_options *sampling, struct perflet_error *error)
{
    struct utsname system = {.machine = ""};
    uname(&system);
    const struct pfl_arch *arch = pfl_arch_of_machine(system.machine, PERF_SAMPLE_REGS_ABI_64);
    enum perflet_call_graph mode = options->call_graph;

    if ((unsigned)mode > PERFLET_CALL_GRAPH_NONE)
        return pfl_fail(error, EINVAL, "the call graph mode %d is unknown", (int)mode);
    if (mode == PERFLET_CALL_GRAPH_DWARF && !arch)
        return pfl_fail(error, EOPNOTSUPP, "perflet cannot unwind %s code", system.machine);
    if (mode == PERFLET_CALL_GRAPH_AUTO && !arch)
        pfl_notices_add(&recorder->notices,
                        "following frame pointers: perflet cannot unwind %s code", system.machine);

    if (mode != PERFLET_CALL_GRAPH_NONE)
        sampling->fields |= PERF_SAMPLE_CALLCHAIN;
    if (arch && (mode == PERFLET_CALL_GRAPH_AUTO || mode == PERFLET_CALL_GRAPH_DWARF)) {
        sampling->flags |= PERFLET_SAMPLER_NO_USER_CHAIN;
        sampling->user_registers |= arch->sample_registers;
        sampling->user_stack_size = options->stack_size ? options->stack_size : UINT32_MAX;
    }
    return 0;
}

static int open_sampler(struct perflet_recorder *recorder,
                        const struct perflet_recorder_options *options, struct perflet_error *error)
{
    struct perflet_sampler_options sampling = {
        .size = sizeof sampling,
        .target = &recorder->target,
        .event_options = options->event_options,
        .user_registers = options->user_registers,
        .interrupt_registers = options->interrupt_registers,
        .frequency = options->frequency,
        .period = options->period,
        .fields = PERF_SAMPLE_CPU,
        .ring_size = options->ring_size,
        .flags = PERFLET_SAMPLER_TRACK_TASKS,
    };
    int result = plan_call_graph(recorder, options, &sampling, error);
    if (result == 0)
        result = perflet_sampler_open(options->events, &sampling, &recorder->sampler, error);
    for (size_t i = 0; result == 0 && perflet_sampler_notice(recorder->sampler, i); i++)
        pfl_notices_add(&recorder->notices, "%s", perflet_sampler_notice(recorder->sampler, i));
    return result;
}

static bool keep_texts(struct perflet_recorder *recorder,
                       const struct perflet_recorder_options *options)
{
    for (char *const *word = options->command_line; word && *word; word++) {
        char *copy = pfl_arena_copy(&recorder->arena, *word, strlen(*word));
        if (!copy || !pfl_vector_push(&recorder->command_line, copy))
            return false;
    }
    recorder->debug_directories = pfl_arena_format(
        &recorder->arena, "%s", options->debug_directories ? options->debug_directories : "");
    return recorder->debug_directories && pfl_vector_push(&recorder->command_line, NULL);
}

static int check_writing(const struct perflet_recorder *recorder, int result,
                         struct perflet_error *error)
{
    if (result < 0)
        pfl_error_set_system(error, -result, "cannot write %s", pfl_output_name(&recorder->output));
    return result;
}

static int begin_file(struct perflet_recorder *recorder, uint64_t kept_registers)
{
    int result = pfl_pipeline_begin(&recorder->pipeline, recorder->sampler, kept_registers,
                                    recorder->output.fd);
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

    result = pfl_output_open(&recorder->output, options.path, error);
    if (result == 0)
        result = open_sampler(recorder, &options, error);
    if (result == 0)
        result = check_writing(recorder, begin_file(recorder, options.user_registers), error);
    recorder->drain.sampler = recorder->sampler;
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
        result = pfl_existing_add(&recorder->pipeline, &recorder->target, error);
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
    struct perflet_profile_options options = {.size = sizeof options,
                                              .debug_directories = recorder->debug_directories};
    struct perflet_reader *reader;
    int result = pfl_reader_open_fd(recorder->output.fd, recorder->drain.file_name, &reader, error);
    if (result == 0)
        result = pfl_profile_create(reader, &recorder->pipeline.binaries, &options, profile, error);
    if (result < 0)
        return result;

    struct pfl_buffer trailer = {0};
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
        uint64_t lost = perflet_sampler_totals(recorder->sampler)->lost;
        result = check_writing(
            recorder, pfl_pipeline_finish(&recorder->pipeline, lost, recorder->command_line.items),
            error);
    }
    if (result == 0)
        result = store_names(recorder, &profile, error);

    if (wanted)
        *wanted = result == 0 ? profile : NULL;
    if (!wanted || result < 0)
        perflet_profile_close(profile);
    return result;
}

const char *perflet_recorder_notice(const struct perflet_recorder *recorder, size_t index)
{
    return pfl_notices_get(&recorder->notices, index);
}
