#include "recorder/sampling.h"

#include "arch/arch.h"
#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

enum {
    KNOWN_FLAGS = (PERFLET_RECORDER_LIVE << 1) - 1,
};

static int plan_call_graph(const struct perflet_recorder_options *options,
                           struct pfl_notices *notices, struct perflet_sampler_options *sampling,
                           struct perflet_error *error)
{
    struct utsname system = {.machine = ""};
    uname(&system);
    const struct pfl_arch *arch =
        pfl_arch_of_machine(system.machine, PERF_SAMPLE_REGS_ABI_64)
            ?: pfl_arch_of_machine(system.machine, PERF_SAMPLE_REGS_ABI_32);
    enum perflet_call_graph mode = options->call_graph;
    bool keeps_stacks = options->flags & PERFLET_RECORDER_KEEP_STACKS;
    bool copies_stacks = mode == PERFLET_CALL_GRAPH_AUTO || mode == PERFLET_CALL_GRAPH_DWARF;

    if ((unsigned)mode > PERFLET_CALL_GRAPH_DEFERRED)
        return pfl_fail(error, EINVAL, "the call graph mode %d is unknown", (int)mode);
    if (keeps_stacks && !copies_stacks)
        return pfl_fail(error, EINVAL, "only the call graph mode dwarf has stacks to keep");
    if ((options->flags & PERFLET_RECORDER_LIVE) &&
        (options->path || keeps_stacks || mode == PERFLET_CALL_GRAPH_NONE))
        return pfl_fail(error, EINVAL,
                        "a live recorder needs call graphs, and keeps no file or stacks");
    if ((mode == PERFLET_CALL_GRAPH_DWARF || keeps_stacks) && !arch)
        return pfl_fail(error, EOPNOTSUPP, "perflet cannot unwind %s code", system.machine);
    if (mode == PERFLET_CALL_GRAPH_AUTO && !arch)
        pfl_notices_add(notices, "following frame pointers: perflet cannot unwind %s code",
                        system.machine);

    if (mode != PERFLET_CALL_GRAPH_NONE)
        sampling->fields |= PERF_SAMPLE_CALLCHAIN;
    if (mode == PERFLET_CALL_GRAPH_DEFERRED)
        sampling->flags |= PERFLET_SAMPLER_DEFER_CHAINS;
    if (arch && copies_stacks) {
        /* The kernel's own chain helps where the stack goes on outside the window, at a cost. */
        sampling->flags |= arch->has_frame_records && mode == PERFLET_CALL_GRAPH_AUTO
                               ? 0
                               : PERFLET_SAMPLER_NO_USER_CHAIN;
        sampling->user_registers |= arch->sample_registers;
        sampling->user_stack_size = options->stack_size ? options->stack_size : UINT32_MAX;
    }
    return 0;
}

static int plan_off_cpu(const struct perflet_recorder_options *options,
                        struct perflet_sampler_options *sampling, char **events,
                        struct perflet_error *error)
{
    if (sampling->target->cpus)
        return pfl_fail(
            error, EINVAL,
            "time off the CPU needs all CPUs: on some, a thread that moves away seems to wait");
    if (options->call_graph == PERFLET_CALL_GRAPH_NONE ||
        options->call_graph == PERFLET_CALL_GRAPH_DEFERRED)
        return pfl_fail(error, EINVAL, "time off the CPU needs the call graph mode dwarf or fp");
    sampling->flags |= PERFLET_SAMPLER_SWITCHES;
    if (asprintf(events, "%s,context-switches/period=1/",
                 options->events ? options->events : "cpu-clock") >= 0)
        return 0;
    *events = NULL;
    return pfl_fail_memory(error);
}

int pfl_sampling_open(const struct perflet_recorder_options *options,
                      const struct perflet_target *target, struct pfl_notices *notices,
                      struct perflet_sampler **sampler, struct perflet_error *error)
{
    struct perflet_sampler_options sampling = {
        .size = sizeof sampling,
        .target = target,
        .event_options = options->event_options,
        .user_registers = options->user_registers,
        .interrupt_registers = options->interrupt_registers,
        .frequency = options->frequency,
        .period = options->period,
        .fields = PERF_SAMPLE_CPU,
        .ring_size = options->ring_size,
        .flags = PERFLET_SAMPLER_TRACK_TASKS,
    };
    if (options->flags & ~(uint64_t)KNOWN_FLAGS)
        return pfl_fail(error, EINVAL, "the recorder flags %#" PRIx64 " are unknown",
                        options->flags);

    char *events = NULL;
    int result = plan_call_graph(options, notices, &sampling, error);
    if (result == 0 && (options->flags & PERFLET_RECORDER_OFF_CPU))
        result = plan_off_cpu(options, &sampling, &events, error);
    if (result == 0)
        result = perflet_sampler_open(events ? events : options->events, &sampling, sampler, error);
    for (size_t i = 0; result == 0 && perflet_sampler_notice(*sampler, i); i++)
        pfl_notices_add(notices, "%s", perflet_sampler_notice(*sampler, i));
    free(events);
    return result;
}

size_t pfl_sampling_off_cpu_event(const struct perflet_sampler *sampler,
                                  const struct perflet_recorder_options *options)
{
    size_t last = SIZE_MAX;
    const struct perflet_event *event;
    for (size_t i = 0; (event = perflet_sampler_event(sampler, i)); i++)
        if (event->attr->type == PERF_TYPE_SOFTWARE &&
            event->attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES)
            last = i;
    return options->flags & PERFLET_RECORDER_OFF_CPU ? last : SIZE_MAX;
}
