#include "unwind/kernel_chain.h"

#include "unwind/rules.h"

static bool keeps_frame_pointer(const struct pfl_binary *binary, struct pfl_rule rule)
{
    const struct pfl_arch *arch = binary->image->arch;
    if (!arch->has_frame_records || !rule.fp_offset ||
        rule.return_offset != rule.fp_offset + (int)arch->word_size)
        return false;
    if (arch->link || binary->go.count)
        return true; /* these always point the register at the pair that they save */
    return rule.kind == PFL_RULE_FROM_FP && rule.cfa_offset == 2 * arch->word_size;
}

static enum pfl_link link_of_rule(const struct pfl_binary *binary, struct pfl_rule rule)
{
    switch (rule.kind) {
    case PFL_RULE_NO_CALL:
        return PFL_LINK_NO_FRAME;
    case PFL_RULE_ROOT:
    case PFL_RULE_FIBER_ROOT:
    case PFL_RULE_GO_MORESTACK:
        return PFL_LINK_ROOT;
    case PFL_RULE_NONE:
    case PFL_RULE_GENERAL:
        return PFL_LINK_UNKNOWN;
    default:
        if (!keeps_frame_pointer(binary, rule))
            return PFL_LINK_SKIPS;
        return rule.is_throwing ? PFL_LINK_UNKNOWN : PFL_LINK_SOUND;
    }
}

static enum pfl_link find_link(struct pfl_links *links, const struct pfl_space *space,
                               uint64_t address, bool in_call)
{
    const struct pfl_mapping *mapping = pfl_space_find(space, address);
    if (!mapping || mapping->binary->kind == PFL_BINARY_MEMORY)
        return mapping ? PFL_LINK_UNKNOWN : PFL_LINK_NO_FRAME;
    struct pfl_binary *binary = mapping->binary;
    uint64_t key = pfl_hash(2 * (address - mapping->bias) + in_call) + binary->index;
    enum pfl_link link = (enum pfl_link)pfl_map_get(&links->by_site, key);
    if (!link) {
        link = link_of_rule(binary, pfl_rules_of_tables(binary, address - mapping->bias, in_call));
        if (binary->image)
            pfl_map_set(&links->by_site, key, link);
    }
    return link;
}

static inline enum pfl_link recent_link(struct pfl_links *links, const struct pfl_space *space,
                                        uint64_t version, uint64_t address, bool in_call)
{
    uint64_t tag = 2 * (version + 1) + in_call;
    struct pfl_recent_link *recent =
        &links->recent[pfl_hash(address) >> (64 - PFL_RECENT_LINK_BITS)];
    if (PFL_UNLIKELY(recent->address != address || recent->tag != tag))
        *recent = (struct pfl_recent_link){address, tag,
                                           find_link(links, space, address - in_call, in_call)};
    return recent->link;
}

struct pfl_kernel_frames pfl_kernel_chain_check(struct pfl_links *links,
                                                struct perflet_callchain given, size_t first,
                                                const struct pfl_space *space)
{
    const uint64_t version = space->version;
    const uint64_t *start = given.ips + first;
    const uint64_t *end = given.ips + PFL_MAX(given.nr, first);
    const uint64_t *at = start;
    size_t exact_count = SIZE_MAX;
    enum pfl_link worst = PFL_LINK_SOUND;
    enum pfl_link link =
        at < end ? recent_link(links, space, version, *at, first) : PFL_LINK_NO_FRAME;
    while (link >= PFL_LINK_SOUND) {
        at++;
        if (PFL_UNLIKELY(link > worst)) {
            exact_count = PFL_MIN(exact_count, (size_t)(at - start));
            worst = link;
        }
        if (at == end)
            break;
        link = recent_link(links, space, version, *at, true);
    }

    /* The sampled address counts even if it is in no known code. */
    size_t count = PFL_MAX((size_t)(at - start) + (link == PFL_LINK_ROOT), (size_t)!first);
    bool is_full = link == PFL_LINK_SOUND && given.nr >= PERF_MAX_STACK_DEPTH / 2;
    return (struct pfl_kernel_frames){start, count, PFL_MIN(exact_count, count),
                                      worst == PFL_LINK_SKIPS,
                                      link == PFL_LINK_ROOT ? PERFLET_TRUNCATION_NONE
                                      : is_full             ? PERFLET_TRUNCATION_TOO_DEEP
                                                            : PERFLET_TRUNCATION_NO_FRAME_POINTER};
}

void pfl_kernel_frames_restore_callers(struct pfl_kernel_frames *frames, struct pfl_links *links,
                                       struct pfl_calls *calls, const struct pfl_space *space)
{
    size_t count = 0;
    for (size_t i = 0; i < frames->count; i++) {
        if (count + 2 > PFL_COUNT(links->restored))
            return;
        links->restored[count++] = frames->entries[i];
        if (i + 1 == frames->count ||
            find_link(links, space, frames->entries[i] - 1, true) != PFL_LINK_SKIPS)
            continue;
        struct pfl_code_site callee;
        struct pfl_code_site outer;
        if (!pfl_code_site_at(space, frames->entries[i] - 1, &callee) ||
            !pfl_code_site_at(space, frames->entries[i + 1] - 1, &outer))
            return;
        struct pfl_found_call found = pfl_calls_find_between(calls, outer, callee);
        if (found.verdict != PFL_CALL_PROVEN)
            return;
        links->restored[count++] = frames->entries[i + 1] + (uint64_t)found.return_distance;
    }
    frames->entries = links->restored;
    frames->count = count;
    frames->skips_callers = false;
}

void pfl_kernel_frames_append(const struct pfl_kernel_frames *frames, struct pfl_chain *chain)
{
    size_t count = PFL_MIN(frames->count, PFL_CHAIN_LONGEST - chain->count);
    if (frames->exact_count < count)
        pfl_chain_infer_from(chain, chain->count + frames->exact_count,
                             PFL_INFERENCE_FRAME_POINTER);
    memcpy(chain->entries + chain->count, frames->entries, count * sizeof *frames->entries);
    pfl_chain_cut(chain, chain->count + count,
                  count < frames->count ? PERFLET_TRUNCATION_TOO_DEEP : frames->end);
}

size_t pfl_kernel_chain_find_slot(struct perflet_callchain given, const struct pfl_memory *memory,
                                  uint64_t sampled_fp, uint64_t slot)
{
    uint64_t fp = sampled_fp;
    for (size_t i = 1; i < given.nr; i++) {
        uint64_t caller;
        if (!pfl_memory_read_copy(memory, fp + memory->word_size, &caller))
            return fp + memory->word_size == slot ? i : 0;
        /* The kernel strips a signature from the upper bits. */
        if ((uint32_t)caller != (uint32_t)given.ips[i] || !pfl_memory_read_copy(memory, fp, &fp))
            break;
    }
    return 0;
}
