#include "unwind/jit_rules.h"

#include "base/clock.h"

enum {
    MOST_INSTRUCTIONS = 6,
    CODE_SIZE = 48,
};

static struct pfl_rule rule_of(int64_t cfa, int64_t return_slot, int64_t fp_slot)
{
    if (cfa < 0 || cfa > INT16_MAX)
        return (struct pfl_rule){.kind = PFL_RULE_NONE};
    return (struct pfl_rule){.kind = PFL_RULE_FROM_SP,
                             .from_code = true,
                             .cfa_offset = (uint32_t)cfa & PFL_LARGEST_CFA_OFFSET,
                             .return_offset = (int16_t)(return_slot - cfa),
                             .fp_offset = (int16_t)(fp_slot - cfa)};
}

/* In a prologue that has not set the frame pointer yet, the return address is found from sp. */
static struct pfl_rule rule_at_entry(const struct pfl_arch *arch, struct pfl_code code)
{
    int64_t word = arch->word_size;
    struct pfl_effect first = arch->effect_at(code);
    struct pfl_effect next = arch->effect_at(pfl_code_moved(code, first.length));
    if (!arch->link && first.fp.kind == PFL_SAVED && next.fp_from_sp)
        return rule_of(word, 0, word);
    if (!arch->link && first.fp_from_sp && !first.fp_change)
        return rule_of(2 * word, word, 2 * word);
    return (struct pfl_rule){.kind = PFL_RULE_NONE};
}

static struct pfl_rule rule_by_return(const struct pfl_arch *arch, struct pfl_code code)
{
    int64_t sp = 0;
    for (int i = 0; i < MOST_INSTRUCTIONS && !arch->link; i++) {
        struct pfl_effect effect = arch->effect_at(code);
        if (effect.flow == PFL_RETURNS && sp >= 0)
            return rule_of(sp + arch->word_size, sp, sp + arch->word_size);
        bool is_plain =
            effect.flow == PFL_GOES_ON || effect.flow == PFL_PADS || effect.flow == PFL_CALLS;
        if (!is_plain || effect.sp_from_fp || effect.loses_sp || effect.fp.kind)
            break;
        sp += effect.sp_change;
        code = pfl_code_moved(code, effect.length);
    }
    return (struct pfl_rule){.kind = PFL_RULE_NONE};
}

struct pfl_rule pfl_jit_rules_get(struct pfl_jit_rules *rules,
                                  const struct pfl_thread_reader *reader,
                                  const struct pfl_arch *arch, const struct perflet_record *sample,
                                  uint64_t pc, bool after_call)
{
    if (sample->time > rules->since + PFL_SECOND) {
        pfl_map_free(&rules->known);
        rules->since = sample->time;
    }
    uint64_t key = pfl_hash_bytes((uint64_t[]){sample->pid, pc, after_call}, 3 * sizeof pc);
    uint64_t packed = pfl_map_get(&rules->known, key);
    if (packed)
        return pfl_rule_unpack(packed);

    uint8_t bytes[CODE_SIZE];
    ssize_t size = pfl_thread_read(reader, (pid_t)sample->tid, pc, sizeof bytes, bytes);
    struct pfl_code code = {bytes, bytes, bytes + PFL_MAX(size, 0), pc};
    struct pfl_rule rule = rule_by_return(arch, code);
    if (rule.kind == PFL_RULE_NONE && !after_call)
        rule = rule_at_entry(arch, code);
    pfl_map_set(&rules->known, key, pfl_rule_pack(rule));
    return rule;
}
