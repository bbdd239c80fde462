#include "ring/plan.h"

#include "base/abi.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/options.h"
#include "event/adapt.h"
#include "event/attr.h"
#include "event/parse.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    DEFAULT_FREQUENCY = 999, /* not 1000, which would beat with the program's own timers */
    RATE_GUESS = 20000,      /* samples a second, when a period hides the rate */
    HIGHEST_RATE = 1000000,
    USUAL_RING = 512 << 10, /* what kernel.perf_event_mlock_kb grants everyone, by default */
    ALL_RINGS = 32 << 20,
    ALL_RINGS_AT_HIGH_RATES = 128 << 20,
    LARGEST_RING = 1 << 30,
    SAMPLES_IN_RING = 16,
    SMALLEST_STACK = 1024,
    DEFAULT_STITCH_MEMORY = 16 << 20,
    KNOWN_FLAGS = (PERFLET_SAMPLER_UNSTITCHED << 1) - 1,
};

/* A power of two, and a page at least. */
static uint64_t round_to_ring(uint64_t wanted)
{
    uint64_t size = (uint64_t)getpagesize();
    while (size < wanted && size < LARGEST_RING)
        size *= 2;
    return size;
}

static uint64_t memory_field(const char *text, const char *name, uint64_t fallback)
{
    const char *field = strstr(text, name);
    return field ? (uint64_t)strtoull(field + strlen(name), NULL, 10) << 10 : fallback;
}

/* Small devices set much of their memory aside for drivers (CMA), and rings cannot use that. */
static uint64_t read_free_memory(void)
{
    char text[4096];
    if (pfl_file_read_line("/proc/meminfo", text, sizeof text) < 0)
        return UINT64_MAX;
    uint64_t available = memory_field(text, "MemAvailable:", UINT64_MAX);
    return available - PFL_MIN(memory_field(text, "CmaFree:", 0), available);
}

int pfl_plan_init(struct pfl_plan *plan, const struct perflet_sampler_options *given,
                  struct perflet_error *error)
{
    struct perflet_sampler_options *options = &plan->options;
    *plan = (struct pfl_plan){.free_memory = read_free_memory()};
    int result = pfl_options_copy(options, sizeof *options, given, error);
    if (result < 0)
        return result;
    if (options->frequency && options->period)
        return pfl_fail(error, EINVAL, "give a frequency or a period, not both");
    if (options->wakeup_samples && options->wakeup_bytes)
        return pfl_fail(error, EINVAL, "give a wake-up in samples or in bytes, not both");
    if (options->flags & ~(uint32_t)KNOWN_FLAGS)
        return pfl_fail(error, EINVAL, "the sampler flags %#x are unknown", options->flags);
    if (options->aux_size && (options->flags & PERFLET_SAMPLER_OVERWRITE))
        return pfl_fail(error, EINVAL, "a flight recorder cannot have AUX rings");

    options->max_frames = PFL_MIN(options->max_frames, UINT16_MAX);
    options->user_stack_size =
        (uint32_t)pfl_align(PFL_MIN(options->user_stack_size, PFL_RECORD_LARGEST), 8);
    options->aux_size = options->aux_size ? round_to_ring(options->aux_size) : 0;
    options->stitch_memory =
        options->stitch_memory ? options->stitch_memory : DEFAULT_STITCH_MEMORY;
    options->fields |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                       (options->user_registers ? PERF_SAMPLE_REGS_USER : 0) |
                       (options->interrupt_registers ? PERF_SAMPLE_REGS_INTR : 0) |
                       (options->user_stack_size ? PERF_SAMPLE_STACK_USER : 0) |
                       (options->branches ? PERF_SAMPLE_BRANCH_STACK : 0) |
                       (options->flags & PERFLET_SAMPLER_DEFER_CHAINS ? PERF_SAMPLE_CALLCHAIN : 0);
    return 0;
}

/* An event's own rate goes before that of the options. */
static void plan_rate(struct pfl_spec *spec, const struct perflet_sampler_options *options)
{
    struct perf_event_attr *attr = &spec->attr.known;
    bool has_hits =
        attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT || spec->probe;
    bool is_dummy = attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
    if (!attr->sample_period) {
        attr->freq = !is_dummy &&
                     (options->frequency || (!options->period && !has_hits && !options->aux_size));
        attr->sample_period = attr->freq
                                  ? (options->frequency ? options->frequency : DEFAULT_FREQUENCY)
                                  : PFL_MAX(options->period, 1);
    }
    /* With a fixed period, asking for this field makes a software event sample every time. */
    attr->sample_type |= (attr->freq ? PERF_SAMPLE_PERIOD : 0) |
                         (attr->type == PERF_TYPE_TRACEPOINT ? PERF_SAMPLE_RAW : 0) |
                         (attr->type == PERF_TYPE_BREAKPOINT ? PERF_SAMPLE_ADDR : 0);
}

static uint64_t expected_rate(const struct perf_event_attr *attr)
{
    if (attr->freq)
        return attr->sample_freq;
    if (attr->wakeup_events == 1) /* its samples do not pile up */
        return DEFAULT_FREQUENCY;
    return pfl_attr_is_clock(attr) ? PFL_SECOND / attr->sample_period : RATE_GUESS;
}

static void plan_sizes(struct pfl_plan *plan, const struct perflet_events *set)
{
    uint64_t rate = 0;
    pfl_vector_each (spec, &set->specs.list)
        rate += PFL_MIN(expected_rate(&spec->attr.known), HIGHEST_RATE);
    uint64_t tenth = rate * (plan->options.user_stack_size + 512) / 10;
    uint64_t all = PFL_MIN(PFL_MAX(4 * tenth, ALL_RINGS), ALL_RINGS_AT_HIGH_RATES);
    all = PFL_MIN(all, plan->free_memory / 8);
    uint64_t share = all / set->places.cpu_count / 2 + 1; /* rounds up to at most the whole */
    uint64_t least = PFL_MAX((uint64_t)plan->options.user_stack_size * SAMPLES_IN_RING, USUAL_RING);

    if (!plan->ring_size)
        plan->ring_size =
            round_to_ring(plan->options.ring_size ? plan->options.ring_size
                                                  : PFL_MAX(PFL_MIN(tenth, share), least));
    uint64_t fits = PFL_MAX(plan->ring_size / SAMPLES_IN_RING, SMALLEST_STACK);
    plan->stack_size = (uint32_t)PFL_MIN(plan->options.user_stack_size, fits);
}

bool pfl_plan_fits_memory(const struct pfl_plan *plan, uint64_t ring_size, size_t cpus)
{
    return ring_size + plan->options.aux_size <= PFL_MAX(plan->free_memory / 2 / cpus, USUAL_RING);
}

/*
 * Up to Linux 6.12 at least, the kernel fills a record with stack and then adds the later fields,
 * so that its 16-bit size wraps. With those, the copy must leave room for all else that a sample
 * has.
 */
static void leave_room_after_stack(union perflet_attr *whole, size_t events)
{
    enum {
        EARLIER_FIELDS = (PERF_SAMPLE_WEIGHT - 1) | PERF_SAMPLE_IDENTIFIER,
        FIXED_FIELDS = 256,
        LARGEST_PAYLOAD = 8192,
        MOST_BRANCHES = 64,
    };

    struct perf_event_attr *attr = &whole->known;
    uint64_t fields = attr->sample_type;
    if (!attr->sample_stack_user || !(fields & ~(uint64_t)EARLIER_FIELDS))
        return;
    uint64_t frames = attr->sample_max_stack
                          ? attr->sample_max_stack
                          : (uint64_t)pfl_system_setting("max_stack", PERF_MAX_STACK_DEPTH);
    uint64_t words = (uint64_t)__builtin_popcountll(attr->sample_regs_user) +
                     (uint64_t)__builtin_popcountll(attr->sample_regs_intr) +
                     (fields & PERF_SAMPLE_CALLCHAIN ? frames + PERF_MAX_CONTEXTS_PER_STACK : 0) +
                     (fields & PERF_SAMPLE_READ ? 3 + 3 * events : 0) +
                     (fields & PERF_SAMPLE_BRANCH_STACK ? 2 + 4 * MOST_BRANCHES : 0);
    uint64_t others = FIXED_FIELDS + 8 * words + (fields & PERF_SAMPLE_RAW ? LARGEST_PAYLOAD : 0);
    uint64_t room = PFL_RECORD_LARGEST - PFL_MIN(others, PFL_RECORD_LARGEST - SMALLEST_STACK);
    attr->sample_stack_user = (uint32_t)PFL_MIN(attr->sample_stack_user, room);
}

static void plan_event(union perflet_attr *whole, const struct pfl_plan *plan)
{
    const struct perflet_sampler_options *options = &plan->options;
    struct perf_event_attr *attr = &whole->known;
    attr->sample_type |= options->fields;
    attr->read_format |= PERF_FORMAT_TOTAL_TIME_RUNNING | PFL_FORMAT_LOST;
    attr->sample_id_all = attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
    attr->sample_regs_user |= options->user_registers;
    attr->sample_regs_intr |= options->interrupt_registers;
    attr->branch_sample_type |= options->branches;
    attr->sample_stack_user = PFL_MAX(attr->sample_stack_user, plan->stack_size);
    attr->write_backward = (options->flags & PERFLET_SAMPLER_OVERWRITE) != 0;
    uint32_t wakeup_samples = options->wakeup_samples ?: attr->watermark ? 0 : attr->wakeup_events;
    attr->watermark = !wakeup_samples;
    attr->wakeup_events =
        wakeup_samples
            ? wakeup_samples
            : (uint32_t)(options->wakeup_bytes ? PFL_MIN(options->wakeup_bytes, plan->ring_size)
                                               : plan->ring_size / 4);

    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
        attr->sample_max_stack = (uint16_t)PFL_MAX(attr->sample_max_stack, options->max_frames);
        attr->exclude_callchain_user |= (options->flags & PERFLET_SAMPLER_NO_USER_CHAIN) != 0;
        attr->exclude_callchain_kernel |=
            attr->exclude_kernel || (options->flags & PERFLET_SAMPLER_NO_KERNEL_CHAIN);
    }
    if (options->flags & PERFLET_SAMPLER_DEFER_CHAINS)
        perflet_attr_set(whole, "defer_callchain", 1);
    if (options->flags & PERFLET_SAMPLER_SIGTRAP) {
        perflet_attr_set(whole, "sigtrap", 1);
        perflet_attr_set(whole, "remove_on_exec", 1);
        perflet_attr_set(whole, "sig_data", options->sigtrap_data);
    }
}

/* With the modifier S, a leader's samples hold the counts of its group, whose members only count.
 */
static void plan_reading(struct perflet_events *set, size_t index)
{
    struct pfl_spec *spec = &set->specs.list.items[index];
    struct perf_event_attr *leader = &set->specs.list.items[spec->event.leader].attr.known;
    if (!(leader->sample_type & PERF_SAMPLE_READ))
        return;
    leader->read_format |= PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED;
    if (spec->event.leader != index) {
        leader->read_format |= PERF_FORMAT_GROUP;
        spec->attr.known.sample_period = spec->attr.known.freq = 0;
    }
}

static bool may_have_branches(const struct pfl_spec *spec)
{
    uint32_t type = spec->attr.known.type;
    return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT &&
           type != PERF_TYPE_BREAKPOINT && !spec->probe;
}

/* Only the processor's events have branches. Without one of those, the kernel is left to refuse. */
static void plan_branches(struct perflet_events *set)
{
    bool has_hardware = false;
    pfl_vector_each (spec, &set->specs.list)
        has_hardware |= may_have_branches(spec);
    pfl_vector_each (spec, &set->specs.list) {
        if (has_hardware && !may_have_branches(spec)) {
            spec->attr.known.sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
            spec->attr.known.branch_sample_type = 0;
        }
    }
}

/* Several hardware events may have to take turns, which their two times then show. */
static void plan_times(struct perflet_events *set)
{
    const struct pfl_spec *first = NULL;
    bool has_several = false;
    pfl_vector_each (spec, &set->specs.list) {
        if (pfl_spec_is_on_core(spec)) {
            first = first ? first : spec;
            has_several |= spec->origin != first->origin;
        }
    }
    pfl_vector_each (spec, &set->specs.list)
        spec->attr.known.read_format |= has_several ? PERF_FORMAT_TOTAL_TIME_ENABLED : 0;
}

/* One event carries all records but samples. If none is on every CPU, one is added for that. */
static int find_tracker(struct perflet_events *set, struct perflet_error *error)
{
    for (size_t i = 0; i < set->specs.list.count; i++)
        if (!set->specs.list.items[i].event.cpus &&
            set->specs.list.items[i].attr.known.type <= PERF_TYPE_RAW)
            return (int)i;
    int result = pfl_specs_parse(&set->specs, "dummy:u", error);
    return result < 0 ? result : (int)set->specs.list.count - 1;
}

/*
 * Once the kernel has given one event a mapping with a build id, it leaves that flag set for the
 * others, which then take a device for a build id. perf aborts on that. So events of whole CPUs,
 * which see everybody's mappings first, ask for none.
 */
static void plan_tracking(union perflet_attr *attr, uint32_t flags, bool is_on_cpus)
{
    if (flags & PERFLET_SAMPLER_TRACK_TASKS) {
        attr->known.mmap = attr->known.mmap2 = attr->known.task = 1;
        attr->known.comm = attr->known.comm_exec = 1;
        perflet_attr_set(attr, "ksymbol", 1);
        perflet_attr_set(attr, "build_id", !is_on_cpus);
    }
    attr->known.context_switch |= (flags & PERFLET_SAMPLER_SWITCHES) != 0;
    if (flags & PERFLET_SAMPLER_DEFER_CHAINS) {
        /* An exit ends the wait; and without this a whole CPU gets no answers. */
        attr->known.task = 1;
        perflet_attr_set(attr, "defer_output", 1);
    }
}

int pfl_plan_apply(struct perflet_events *set, struct pfl_plan *plan, struct perflet_error *error)
{
    uint32_t flags = plan->options.flags;
    if ((flags & PERFLET_SAMPLER_SIGTRAP) &&
        (set->places.kind == PERFLET_TARGET_COMMAND || pfl_places_are_cpus(&set->places)))
        return pfl_fail(error, EINVAL,
                        "SIGTRAP needs a thread or a process that is running already");

    if ((set->specs.options.flags & (PERFLET_EVENT_CLOCK_FOR_CYCLES | PERFLET_EVENT_STRICT)) ==
        PERFLET_EVENT_CLOCK_FOR_CYCLES)
        pfl_vector_each (spec, &set->specs.list)
            pfl_adapt_cycles(spec, &set->notices);
    if (flags &
        (PERFLET_SAMPLER_TRACK_TASKS | PERFLET_SAMPLER_SWITCHES | PERFLET_SAMPLER_DEFER_CHAINS)) {
        int tracker = find_tracker(set, error);
        if (tracker < 0)
            return tracker;
        plan_tracking(&set->specs.list.items[tracker].attr, flags,
                      pfl_places_are_cpus(&set->places));
    }
    pfl_vector_each (spec, &set->specs.list)
        plan_rate(spec, &plan->options);
    plan_sizes(plan, set);
    plan_times(set);
    for (size_t i = 0; i < set->specs.list.count; i++) {
        union perflet_attr *attr = &set->specs.list.items[i].attr;
        plan_event(attr, plan);
        plan_reading(set, i);
        leave_room_after_stack(attr, set->specs.list.count);
        /* Cycles at a frequency have any period, so only an id tells them from a fast clock's. */
        if (set->specs.list.count > 1 || (attr->known.freq && pfl_attr_is_cycles(&attr->known)))
            attr->known.sample_type |= PERF_SAMPLE_IDENTIFIER;
    }
    plan_branches(set);
    return 0;
}
