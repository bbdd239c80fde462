#include "sample/frames.h"

#include <errno.h>

int pfl_frame_maker_init(struct pfl_frame_maker *maker, struct pfl_binaries *binaries)
{
    maker->kernel = pfl_binaries_get(binaries, PFL_KERNEL_PATH, NULL);
    maker->unknown = pfl_binaries_get(binaries, PFL_UNKNOWN_PATH, NULL);
    maker->anonymous = pfl_binaries_get(binaries, PFL_ANONYMOUS_PATH, NULL);
    return maker->kernel && maker->unknown && maker->anonymous ? 0 : -ENOMEM;
}

/* The mapping of an address, or one of no size that stands for it. */
static struct pfl_mapping mapping_at(const struct pfl_frame_maker *maker,
                                     const struct pfl_space *space, uint64_t address,
                                     enum pfl_address_context context)
{
    if (context != PFL_IN_USER)
        return (struct pfl_mapping){0, UINT64_MAX, 0,
                                    context == PFL_IN_KERNEL ? maker->kernel : maker->unknown};
    const struct pfl_mapping *found = pfl_space_find(space, address);
    struct pfl_mapping mapping = found ? *found : (struct pfl_mapping){.binary = maker->unknown};
    if (mapping.binary == maker->anonymous && space->generated)
        mapping.binary = space->generated;
    return mapping;
}

struct pfl_code_address pfl_frame_maker_locate(const struct pfl_frame_maker *maker,
                                               const struct pfl_space *space, uint64_t address,
                                               enum pfl_address_context context)
{
    struct pfl_mapping mapping = mapping_at(maker, space, address, context);
    return (struct pfl_code_address){mapping.binary, address - mapping.bias, false};
}

static enum pfl_address_context context_after(uint64_t marker, const struct pfl_sample *sample)
{
    if (sample->source == PFL_CHAIN_GUEST)
        return PFL_ELSEWHERE;
    return marker == (uint64_t)PERF_CONTEXT_USER     ? PFL_IN_USER
           : marker == (uint64_t)PERF_CONTEXT_KERNEL ? PFL_IN_KERNEL
                                                     : PFL_ELSEWHERE;
}

/* Until the end of an exec, the kernel still gives the addresses of the old program. */
static const struct pfl_space *space_of(const struct pfl_sample *sample, uint64_t address)
{
    const struct pfl_space *space = sample->space;
    bool is_old = sample->source == PFL_CHAIN_UNCHECKED && space->before_exec &&
                  !pfl_space_find(space, address);
    return is_old ? space->before_exec : space;
}

void pfl_frame_maker_fill(struct pfl_frame_maker *maker, struct pfl_sample *sample)
{
    size_t count = (size_t)PFL_MIN(sample->chain.nr, PFL_DEEPEST_STACK);
    size_t exact_count = sample->status.inference ? sample->status.exact_count : count;
    enum pfl_address_context context = context_after((uint64_t)PERF_CONTEXT_USER, sample);
    struct pfl_mapping mapping = {0};
    size_t depth = 0;
    size_t exact_depth = 0;
    bool is_return = false;

    sample->generated = NULL;
    for (size_t i = 0; i < count; i++) {
        uint64_t entry = sample->chain.ips[i];
        if (PFL_UNLIKELY(entry >= (uint64_t)PERF_CONTEXT_MAX)) {
            context = context_after(entry, sample);
            mapping.end = is_return = false;
            if (context == PFL_IN_USER && sample->source == PFL_CHAIN_UNCHECKED)
                exact_count = PFL_MIN(exact_count, i + 2);
            continue;
        }
        uint64_t address = entry - is_return;
        /* An unchecked entry may be any pointer, such as one to the end of a mapping. */
        uint64_t key = sample->source == PFL_CHAIN_UNCHECKED ? entry : address;
        if (key < mapping.start || key >= mapping.end) {
            mapping = mapping_at(maker, space_of(sample, key), key, context);
            sample->generated = mapping.binary->generated ? mapping.binary : sample->generated;
        }
        maker->frames[depth++] =
            (struct pfl_code_address){mapping.binary, address - mapping.bias, is_return};
        exact_depth += i < exact_count;
        is_return = true;
    }
    sample->frames = maker->frames;
    sample->depth = depth;
    sample->exact_depth = exact_depth;
}
