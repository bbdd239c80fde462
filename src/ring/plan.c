#include "ring/plan.h"

#include "base/error.h"

#include <time.h>
#include <unistd.h>

enum {
    DEFAULT_FREQUENCY = 999, /* not 1000, which would beat with the program's own timers */
    RATE_GUESS = 20000,      /* samples a second, when a period hides the rate */
    USUAL_RING = 512 << 10,  /* what kernel.perf_event_mlock_kb grants everyone, by default */
    ALL_RINGS = 32 << 20,
    LARGEST_RING = 1 << 30,
    SAMPLES_IN_RING = 16,
    SMALLEST_STACK = 1024,
    KNOWN_FLAGS = (PERFLET_SAMPLER_NO_USER_CHAIN << 1) - 1,
};

int pfl_plan_check(struct perflet_sampler_options *options, struct perflet_error *error)
{
    if (options->frequency && options->period)
        return pfl_fail(error, EINVAL, "give a frequency or a period, not both");
    if (options->flags & ~(uint32_t)KNOWN_FLAGS)
        return pfl_fail(error, EINVAL, "the sampler flags %#x are unknown", options->flags);
    if (options->max_frames > UINT16_MAX)
        return pfl_fail(error, EINVAL, "a call chain has at most %d frames", UINT16_MAX);
    if (!options->frequency && !options->period)
        options->frequency = DEFAULT_FREQUENCY;
    options->user_stack_size =
        (uint32_t)pfl_align(PFL_MIN(options->user_stack_size, PFL_RECORD_LARGEST), 8);

    options->fields |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    if (options->frequency)
        options->fields |= PERF_SAMPLE_PERIOD;
    if (options->user_registers)
        options->fields |= PERF_SAMPLE_REGS_USER;
    if (options->user_stack_size)
        options->fields |= PERF_SAMPLE_STACK_USER;
    return 0;
}

uint64_t pfl_plan_ring_size(const struct perflet_sampler_options *options, size_t ring_count)
{
    uint64_t wanted = options->ring_size;
    if (!wanted) {
        uint64_t rate = options->frequency ? PFL_MIN(options->frequency, 1000000) : RATE_GUESS;
        uint64_t tenth = rate * (options->user_stack_size + 512) / 10;
        uint64_t share =
            (ALL_RINGS / ring_count) / 2 + 1; /* rounds up to at most the whole share */
        wanted = PFL_MAX(PFL_MIN(tenth, share), USUAL_RING);
    }
    uint64_t size = (uint64_t)getpagesize();
    while (size < wanted && size < LARGEST_RING)
        size *= 2;
    return size;
}

uint32_t pfl_plan_stack_size(const struct perflet_sampler_options *options, uint64_t ring_size)
{
    uint64_t fits = PFL_MAX(ring_size / SAMPLES_IN_RING, SMALLEST_STACK);
    return (uint32_t)PFL_MIN(options->user_stack_size, fits);
}

static void plan_event(struct perf_event_attr *attr, const struct perflet_sampler_options *options,
                       struct pfl_sizes sizes)
{
    attr->sample_type = options->fields;
    attr->freq = options->frequency != 0;
    attr->sample_period = options->frequency ? options->frequency : options->period;
    attr->read_format = PFL_FORMAT_LOST;
    attr->sample_id_all = 1;
    attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
    attr->sample_regs_user = options->user_registers;
    attr->sample_stack_user = sizes.stack;
    attr->watermark = !options->wakeup_samples;
    attr->wakeup_events = attr->watermark ? (uint32_t)(sizes.ring / 4) : options->wakeup_samples;

    if (options->fields & PERF_SAMPLE_CALLCHAIN) {
        attr->sample_max_stack = (uint16_t)options->max_frames;
        attr->exclude_callchain_user = (options->flags & PERFLET_SAMPLER_NO_USER_CHAIN) != 0;
        attr->exclude_callchain_kernel =
            attr->exclude_kernel || (options->flags & PERFLET_SAMPLER_NO_KERNEL_CHAIN);
    }
}

void pfl_plan_attributes(struct pfl_set *set, const struct perflet_sampler_options *options,
                         struct pfl_sizes sizes)
{
    pfl_vector_each (spec, &set->specs.list) {
        plan_event(&spec->attr.known, options, sizes);
        if (set->specs.list.count > 1)
            spec->attr.known.sample_type |= PERF_SAMPLE_IDENTIFIER;
    }

    if (options->flags & PERFLET_SAMPLER_TRACK_TASKS) {
        union pfl_attr *first = &set->specs.list.items[0].attr;
        first->known.mmap = first->known.mmap2 = first->known.task = 1;
        first->known.comm = first->known.comm_exec = 1;
        pfl_attr_set_flag(first, PFL_ATTR_BUILD_ID, true);
    }
}
