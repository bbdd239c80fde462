#include "unwind/kernel_chain.h"

/* How far a chain holds. */
struct chain_extent {
    size_t count;
    size_t exact_count;
    enum perflet_truncation end;
};

/* Whether the kernel, following the frame pointer from here, finds the true caller. */
static bool keeps_frame_pointer(const struct pfl_binary *binary, struct pfl_rule rule)
{
    const struct pfl_arch *arch = binary->image ? binary->image->arch : NULL;
    if (!arch || !arch->has_frame_records || !rule.fp_offset ||
        rule.return_offset != rule.fp_offset + (int)arch->word_size)
        return false;
    if (arch->link || binary->go.count)
        return true; /* there, whatever saves the pair points the register at it */
    return rule.kind == PFL_RULE_FROM_FP && rule.cfa_offset == 2 * arch->word_size;
}

static enum pfl_link classify(struct pfl_links *links, const struct pfl_space *space,
                              uint64_t address, bool in_call)
{
    const struct pfl_mapping *mapping = pfl_space_find(space, address);
    if (!mapping || mapping->binary->kind == PFL_BINARY_MEMORY)
        return mapping ? PFL_LINK_DOUBTFUL : PFL_LINK_UNMAPPED;
    uint64_t key = pfl_hash(2 * (address - mapping->bias) + in_call) + mapping->binary->index;
    enum pfl_link link = (enum pfl_link)pfl_map_get(&links->by_site, key);
    if (!link) {
        struct pfl_rule rule =
            pfl_rules_of_tables(mapping->binary, address - mapping->bias, in_call);
        link = rule.kind == PFL_RULE_ROOT                   ? PFL_LINK_ROOT
               : keeps_frame_pointer(mapping->binary, rule) ? PFL_LINK_SOUND
                                                            : PFL_LINK_DOUBTFUL;
        if (mapping->binary->image)
            pfl_map_set(&links->by_site, key, link);
    }
    return link;
}

static struct chain_extent judge(struct pfl_unwinder *unwinder, struct perflet_callchain given,
                                 size_t first, const struct pfl_space *space)
{
    struct pfl_links *links = &unwinder->links;
    struct chain_extent verdict = {PFL_MAX(first, 1), SIZE_MAX,
                                   PERFLET_TRUNCATION_NO_FRAME_POINTER};
    for (size_t i = first; i < given.nr; i++) {
        uint64_t address = given.ips[i] - (i > 0);
        uint64_t tag = 2 * space->version + (i > 0);
        struct pfl_recent_link *recent =
            &links->recent[pfl_hash(address) % PFL_COUNT(links->recent)];
        if (recent->address != address || recent->tag != tag || !recent->link)
            *recent =
                (struct pfl_recent_link){address, tag, classify(links, space, address, i > 0)};

        if (recent->link == PFL_LINK_UNMAPPED)
            break;
        verdict.count = i + 1;
        if (recent->link == PFL_LINK_ROOT) {
            verdict.end = PERFLET_TRUNCATION_NONE;
            break;
        }
        if (recent->link == PFL_LINK_DOUBTFUL)
            verdict.exact_count = PFL_MIN(verdict.exact_count, i + 1);
        else if (i + 1 == given.nr && given.nr >= PERF_MAX_STACK_DEPTH / 2)
            verdict.end = PERFLET_TRUNCATION_TOO_DEEP;
    }
    return verdict;
}

static void append(struct pfl_chain *chain, const uint64_t *entries, size_t first,
                   struct chain_extent verdict)
{
    size_t count = verdict.count - first;
    if (count > PFL_CHAIN_LONGEST - chain->count) {
        count = PFL_CHAIN_LONGEST - chain->count;
        verdict.end = PERFLET_TRUNCATION_TOO_DEEP;
    }
    if (verdict.exact_count - first < count)
        pfl_chain_infer_from(chain, chain->count + verdict.exact_count - first,
                             PFL_INFERENCE_FRAME_POINTER);
    memcpy(chain->entries + chain->count, entries + first, count * sizeof *entries);
    chain->count += count;
    pfl_chain_cut(chain, chain->count, verdict.end);
}

void pfl_kernel_chain_take(struct pfl_unwinder *unwinder, struct perflet_callchain given,
                           const struct pfl_space *space)
{
    struct pfl_chain *chain = &unwinder->chain;
    chain->entries[chain->count++] = (uint64_t)PERF_CONTEXT_USER;
    append(chain, given.ips, 0, judge(unwinder, given, 0, space));
}

bool pfl_kernel_chain_continue(struct pfl_unwinder *unwinder, size_t count,
                               struct perflet_callchain given, const struct pfl_space *space,
                               bool must_be_exact)
{
    struct pfl_chain *chain = &unwinder->chain;
    size_t joint = 0;
    size_t matches = 0;
    for (size_t i = 0; i < given.nr; i++) {
        if (given.ips[i] == chain->entries[count - 1]) {
            joint = i;
            matches++;
        }
    }
    if (matches != 1)
        return false;
    struct chain_extent verdict = judge(unwinder, given, joint, space);
    if (verdict.end != PERFLET_TRUNCATION_NONE ||
        (must_be_exact && verdict.exact_count < verdict.count))
        return false;
    pfl_chain_cut(chain, count, PERFLET_TRUNCATION_NONE);
    append(chain, given.ips, joint + 1, verdict);
    return true;
}
