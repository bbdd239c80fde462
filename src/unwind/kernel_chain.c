#include "unwind/kernel_chain.h"

/* How far a chain holds. */
struct verdict {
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

static struct verdict judge(struct pfl_unwinder *unwinder, struct perflet_callchain given,
                            size_t first, const struct pfl_space *space)
{
    struct verdict verdict = {PFL_MAX(first, 1), SIZE_MAX, PERFLET_TRUNCATION_NO_FRAME_POINTER};
    for (size_t i = first; i < given.nr; i++) {
        uint64_t address = given.ips[i] - (i > 0);
        const struct pfl_mapping *mapping = pfl_space_find(space, address);
        if (!mapping)
            break;
        verdict.count = i + 1;
        struct pfl_rule rule =
            pfl_rules_get(&unwinder->rules, mapping->binary, address - mapping->bias, i > 0);
        if (rule.kind == PFL_RULE_ROOT) {
            verdict.end = PERFLET_TRUNCATION_NONE;
            break;
        }
        if (!keeps_frame_pointer(mapping->binary, rule))
            verdict.exact_count = PFL_MIN(verdict.exact_count, i + 1);
        else if (i + 1 == given.nr && given.nr >= PERF_MAX_STACK_DEPTH / 2)
            verdict.end = PERFLET_TRUNCATION_TOO_DEEP;
    }
    return verdict;
}

static void append(struct pfl_chain *chain, const uint64_t *entries, size_t first,
                   struct verdict verdict)
{
    for (size_t i = first; i < verdict.count; i++) {
        if (chain->count == PFL_CHAIN_LONGEST) {
            verdict.end = PERFLET_TRUNCATION_TOO_DEEP;
            break;
        }
        if (i == verdict.exact_count)
            pfl_chain_infer_from(chain, chain->count, PFL_INFERENCE_FRAME_POINTER);
        chain->entries[chain->count++] = entries[i];
    }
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
    struct verdict verdict = judge(unwinder, given, joint, space);
    if (verdict.end != PERFLET_TRUNCATION_NONE ||
        (must_be_exact && verdict.exact_count < verdict.count))
        return false;
    chain->is_from_window = false;
    pfl_chain_cut(chain, count, PERFLET_TRUNCATION_NONE);
    append(chain, given.ips, joint + 1, verdict);
    return true;
}
