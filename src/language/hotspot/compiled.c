#include "language/hotspot/compiled.h"

enum {
    MOST_INSTRUCTIONS = 64,
    UNLOADED = -1,
};

static uint64_t prologue_end(const struct pfl_hotspot *vm, const struct pfl_hotspot_blob *blob)
{
    return blob->code_start + pfl_hotspot_field(blob->bytes, vm->layout.blob.frame_complete);
}

bool pfl_hotspot_is_in_prologue(const struct pfl_hotspot *vm, const struct pfl_hotspot_blob *blob,
                                uint64_t pc)
{
    return pc < prologue_end(vm, blob) || !blob->frame_size;
}

/* It looks forward, since the first instruction is overwritten when a method is retired. */
struct pfl_rule pfl_hotspot_prologue_rule(const struct pfl_hotspot *vm,
                                          const struct pfl_hotspot_blob *blob, uint64_t pc)
{
    const struct pfl_hotspot_layout *layout = &vm->layout;
    struct pfl_rule rule = pfl_rule_frameless(vm->arch, 0);
    if (!blob->frame_size ||
        pc <= pfl_hotspot_blob_address(blob, layout->nmethod.entry, layout->nmethod.entry_offset,
                                       blob->code_start))
        return rule;

    int64_t size = (int64_t)blob->frame_size;
    struct pfl_code code = pfl_hotspot_blob_code(blob, pc);
    for (uint64_t end = prologue_end(vm, blob); code.address < end && code.at < code.end;) {
        struct pfl_effect effect = vm->arch->effect_at(code);
        size += effect.sp_change;
        code = pfl_code_moved(code, effect.length);
    }
    if (size < rule.cfa_offset)
        return (struct pfl_rule){.kind = PFL_RULE_NONE};
    rule.cfa_offset = (uint32_t)size & PFL_LARGEST_CFA_OFFSET;
    return rule;
}

/* What some instructions do to the stack. Offsets count from the stack pointer before the first. */
struct stack_changes {
    int64_t sp, highest_sp;
    int64_t fp_slot, link_slot; /* that they were last loaded from */
    bool has_called;
};

static void apply(struct stack_changes *changes, const struct pfl_effect *effect)
{
    if (effect->fp.kind == PFL_LOADED)
        changes->fp_slot = changes->sp + effect->fp.offset;
    if (effect->link.kind == PFL_LOADED)
        changes->link_slot = changes->sp + effect->link.offset;
    changes->sp += effect->sp_change;
    changes->highest_sp = PFL_MAX(changes->highest_sp, changes->sp);
    changes->has_called |= effect->flow == PFL_CALLS;
}

/* The rule before instructions that end with the frame gone. */
static struct pfl_rule rule_before_exit(const struct pfl_arch *arch,
                                        const struct stack_changes *changes)
{
    struct pfl_rule rule = pfl_rule_frameless(arch, 0);
    int64_t cfa = changes->sp + rule.cfa_offset;
    if (changes->sp < 0)
        return (struct pfl_rule){.kind = PFL_RULE_NONE};
    rule.cfa_offset = (uint32_t)cfa & PFL_LARGEST_CFA_OFFSET;
    if (changes->fp_slot != UNLOADED)
        rule.fp_offset = (int16_t)(changes->fp_slot - cfa);
    if (changes->link_slot != UNLOADED)
        rule.return_offset = (int16_t)(changes->link_slot - cfa);
    return rule;
}

/* Follows the instructions as if no branch were taken. What they pop lies on top of the frame. */
struct pfl_rule pfl_hotspot_body_rule(const struct pfl_hotspot *vm,
                                      const struct pfl_hotspot_blob *blob, uint64_t pc)
{
    struct stack_changes changes = {.fp_slot = UNLOADED, .link_slot = UNLOADED};
    struct pfl_code code = pfl_hotspot_blob_code(blob, pc);
    for (int i = 0; i < MOST_INSTRUCTIONS || (changes.sp > 0 && i < 2 * MOST_INSTRUCTIONS); i++) {
        struct pfl_effect effect = vm->arch->effect_at(code);
        bool leaves = effect.flow == PFL_JUMPS &&
                      (effect.target < blob->code_start || effect.target >= blob->code_end);
        bool is_released = changes.sp + 8 >= (int64_t)blob->frame_size;
        if (effect.flow == PFL_RETURNS ||
            (changes.sp > 0 && (leaves || (is_released && effect.flow == PFL_JUMPS_AWAY))))
            return rule_before_exit(vm->arch, &changes);
        if (leaves && !changes.has_called)
            return (struct pfl_rule){.kind = PFL_RULE_NONE};
        if (effect.flow == PFL_STOPS || effect.flow == PFL_JUMPS || effect.flow == PFL_JUMPS_AWAY ||
            effect.sp_from_fp || effect.loses_sp)
            break;
        apply(&changes, &effect);
        code = pfl_code_moved(code, effect.length);
    }
    return pfl_hotspot_whole_frame(blob->frame_size + (uint64_t)changes.highest_sp);
}
