#include "sample/frames.h"

#include <errno.h>

int pfl_frame_maker_init(struct pfl_frame_maker *maker, struct pfl_binaries *binaries,
                         struct pfl_binary *const languages[static PFL_LANGUAGE_NUMBERS])
{
    maker->languages = languages;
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
    unsigned language = pfl_language_of_address(address);
    uint64_t first = pfl_language_first_address(language);
    if (maker->languages[language])
        return (struct pfl_mapping){first, pfl_language_first_address(language + 1), first,
                                    maker->languages[language]};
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

/* Stacks go to and fro between a few binaries, so the last mappings are remembered. */
static const struct pfl_mapping *recent_mapping(struct pfl_frame_maker *maker,
                                                const struct pfl_space *space, uint64_t address)
{
    if (maker->version != space->version)
        memset(maker->recent, 0, sizeof maker->recent);
    maker->version = space->version;
    for (size_t i = 0; i < PFL_COUNT(maker->recent); i++)
        if (address - maker->recent[i].start < maker->recent[i].end - maker->recent[i].start)
            return &maker->recent[i];
    struct pfl_mapping *oldest = &maker->recent[maker->next_recent++ % PFL_COUNT(maker->recent)];
    *oldest = mapping_at(maker, space, address, PFL_IN_USER);
    return oldest;
}

/* Adds the frames of the entries from `at` up to the next marker, and returns where that is. */
static const uint64_t *add_part(struct pfl_frame_maker *maker, struct pfl_sample *sample,
                                enum pfl_address_context context, const uint64_t *at,
                                const uint64_t *end)
{
    /* An unchecked entry may be any pointer, such as one to the end of a mapping. */
    uint64_t back = sample->source != PFL_CHAIN_UNCHECKED;
    struct pfl_code_address *first = maker->frames + sample->depth;
    struct pfl_code_address *frame = first;
    while (at < end && *at < (uint64_t)PERF_CONTEXT_MAX) {
        bool is_return = frame > first;
        uint64_t key = *at - (is_return ? back : 0);
        struct pfl_mapping mapping = context == PFL_IN_USER
                                         ? *recent_mapping(maker, space_of(sample, key), key)
                                         : mapping_at(maker, sample->space, key, context);
        if (mapping.binary->generated)
            sample->generated = mapping.binary;
        *frame++ =
            (struct pfl_code_address){mapping.binary, *at++ - is_return - mapping.bias, is_return};

        uint64_t lowest = mapping.start + back;
        uint64_t size = PFL_MIN(mapping.end, (uint64_t)PERF_CONTEXT_MAX - 1) - mapping.start;
        for (; at < end && *at - lowest < size; at++)
            *frame++ = (struct pfl_code_address){mapping.binary, *at - 1 - mapping.bias, true};
    }
    sample->depth = (size_t)(frame - maker->frames);
    return at;
}

void pfl_frame_maker_fill(struct pfl_frame_maker *maker, struct pfl_sample *sample)
{
    const uint64_t *entries = sample->chain.ips;
    size_t count = (size_t)PFL_MIN(sample->chain.nr, PFL_DEEPEST_STACK);
    size_t exact_count = sample->status.inference ? sample->status.exact_count : count;
    sample->frames = maker->frames;
    sample->depth = sample->exact_depth = 0;
    sample->generated = NULL;

    for (size_t i = 0, end; i < count; i = end) {
        uint64_t marker =
            entries[i] >= (uint64_t)PERF_CONTEXT_MAX ? entries[i++] : (uint64_t)PERF_CONTEXT_USER;
        enum pfl_address_context context = context_after(marker, sample);
        if (context == PFL_IN_USER && sample->source == PFL_CHAIN_UNCHECKED)
            exact_count = PFL_MIN(exact_count, i + 1);
        end = (size_t)(add_part(maker, sample, context, entries + i, entries + count) - entries);
        sample->exact_depth += PFL_MIN(PFL_MAX(exact_count, i), end) - i;
    }
}
