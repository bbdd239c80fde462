#include "recorder/sampling.h"

#include "arch/arch.h"
#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

enum {
    KNOWN_FLAGS = (PERFLET_RECORDER_LABELS << 1) - 1,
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

    if ((unsigned)mode > PERFLET_CALL_GRAPH_LBR)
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

static int plan_branches(const struct perflet_recorder_options *options,
                         struct perflet_sampler_options *sampling, struct perflet_error *error)
{
    sampling->branches = options->branches;
    if (options->call_graph != PERFLET_CALL_GRAPH_LBR)
        return 0;
    sampling->branches = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
                         PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_NO_FLAGS;
    return options->branches ? pfl_fail(error, EINVAL,
                                        "the processor keeps either its last branches or a call "
                                        "stack (lbr), not both")
                             : 0;
}

/* The kernel has several codes for a lack of branch records, so this tries without them. */
static int open_sampler(const char *events, struct perflet_sampler_options sampling,
                        struct perflet_sampler **sampler, struct perflet_error *error)
{
    int result = perflet_sampler_open(events, &sampling, sampler, error);
    uint64_t branches = sampling.branches;
    struct perflet_sampler *plain;
    sampling.branches = 0;
    if (result == 0 || !branches || result == -EACCES || result == -EPERM ||
        perflet_sampler_open(events, &sampling, &plain, NULL) < 0)
        return result;

    const struct perflet_event *event = perflet_sampler_event(plain, 0);
    bool is_stack = branches & PERF_SAMPLE_BRANCH_CALL_STACK;
    pfl_error_set(error, EOPNOTSUPP, "%s cannot have %s on this machine", event->name,
                  is_stack ? "the processor's call stack" : "those branch records");
    pfl_error_remedy(error, "they need a hardware event and %s; most virtual machines have none",
                     is_stack ? "Intel's LBR"
                              : "Intel's LBR, AMD's BRS or LbrExtV2, or Arm's BRBE");
    perflet_sampler_close(plain);
    return -EOPNOTSUPP;
}

/* Adds the triggers of the derived events to `*events`, which is NULL or for the caller to free. */
static int plan_derived(const struct perflet_recorder_options *options, struct pfl_notices *notices,
                        struct perflet_sampler_options *sampling, char **events,
                        struct perflet_error *error)
{
    for (size_t i = 0; i < PFL_DERIVED_COUNT; i++) {
        const struct pfl_derived_event *derived = pfl_derived_events[i];
        if (!(options->flags & derived->recorder_flag))
            continue;
        int result = derived->check ? derived->check(options, sampling->target, error) : 0;
        if (result < 0)
            return result;
        char chosen[PFL_TRIGGER_SIZE] = "";
        if (derived->choose_trigger)
            derived->choose_trigger(options, chosen, notices);
        if (derived->choose_trigger && !*chosen)
            continue;
        sampling->flags |= derived->sampler_flags;
        char *more;
        const char *others = *events ?: options->events ?: derived->default_event;
        if (!others && (options->frequency || options->period))
            others = "cpu-clock";
        if (asprintf(&more, "%s%s%s", others ?: "", others ? "," : "",
                     *chosen ? chosen : derived->trigger) < 0)
            return pfl_fail_memory(error);
        free(*events);
        *events = more;
    }
    return 0;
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
        .fields = PERF_SAMPLE_CPU | options->fields,
        .ring_size = options->ring_size,
        .flags = PERFLET_SAMPLER_TRACK_TASKS |
                 (options->flags & PERFLET_RECORDER_SWITCHES ? PERFLET_SAMPLER_SWITCHES : 0),
    };
    if (options->flags & ~(uint64_t)KNOWN_FLAGS)
        return pfl_fail(error, EINVAL, "the recorder flags %#" PRIx64 " are unknown",
                        options->flags);

    char *events = NULL;
    int result = plan_call_graph(options, notices, &sampling, error);
    if (result == 0)
        result = plan_branches(options, &sampling, error);
    if (result == 0)
        result = plan_derived(options, notices, &sampling, &events, error);
    if (result == 0)
        result = open_sampler(events ? events : options->events, sampling, sampler, error);
    for (size_t i = 0; result == 0 && perflet_sampler_notice(*sampler, i); i++)
        pfl_notices_add(notices, "%s", perflet_sampler_notice(*sampler, i));
    free(events);
    return result;
}

static bool is_trigger(const struct perflet_event *event, const struct pfl_derived_event *derived)
{
    if (derived->choose_trigger)
        return strcmp(event->name, derived->name) == 0;
    return event->attr->type == derived->trigger_type &&
           event->attr->config == derived->trigger_config;
}

const struct pfl_derived_event *pfl_sampling_derived(const struct perflet_sampler *sampler,
                                                     const struct perflet_recorder_options *options,
                                                     size_t event)
{
    /* The user may have asked for the same event, and the trigger comes after that. */
    for (size_t i = 0; i < PFL_DERIVED_COUNT; i++) {
        const struct pfl_derived_event *derived = pfl_derived_events[i];
        size_t last = SIZE_MAX;
        for (size_t at = event; perflet_sampler_event(sampler, at); at++)
            last = is_trigger(perflet_sampler_event(sampler, at), derived) ? at : last;
        if (last == event && (options->flags & derived->recorder_flag))
            return derived;
    }
    return NULL;
}
