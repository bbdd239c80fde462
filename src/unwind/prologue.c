#include "unwind/prologue.h"

enum {
    FARTHEST_START = 8192,
    CALL_ALIGNMENT = 16, /* of the stack on x86 */
};

/* The net effect of some instructions. Offsets count from the stack pointer before the first. */
struct frame_layout {
    int64_t sp;
    int64_t link_slot, fp_slot; /* 0 if it was not saved */
    int64_t fp;
    bool has_fp, has_lost_sp;
};

/* The start of the function is unknown, so the scan begins earlier and restarts at each jump. */
struct prologue_scan {
    struct frame_layout since_jump, since_call;
    struct frame_layout body; /* of the last function, as it was at a call */
};

static void apply(struct frame_layout *frame, const struct pfl_effect *effect)
{
    if (effect->link.kind == PFL_SAVED && !frame->link_slot)
        frame->link_slot = frame->sp + effect->link.offset;
    if (effect->fp.kind == PFL_SAVED && !frame->fp_slot)
        frame->fp_slot = frame->sp + effect->fp.offset;
    frame->sp += effect->sp_change;
    frame->has_lost_sp |= effect->loses_sp || effect->sp_from_fp;
    if (effect->fp_from_sp && frame->fp_slot && !frame->has_fp && !frame->has_lost_sp) {
        frame->fp = frame->sp + effect->fp_change;
        frame->has_fp = true;
    }
}

static void scan_instruction(struct prologue_scan *scan, const struct pfl_effect *effect)
{
    apply(&scan->since_jump, effect);
    apply(&scan->since_call, effect);
    if (effect->link.kind == PFL_SAVED && scan->since_call.link_slot < 0)
        scan->since_jump = scan->since_call; /* a new function began after a noreturn call */
}

static void note_flow(struct prologue_scan *scan, enum pfl_flow flow, bool has_link)
{
    const struct frame_layout *frame = &scan->since_jump;
    bool has_begun = frame->sp < 0 && (!has_link || frame->link_slot < 0);
    bool leaves =
        flow == PFL_RETURNS || flow == PFL_JUMPS || flow == PFL_JUMPS_AWAY || flow == PFL_STOPS;
    if (has_begun && (flow == PFL_CALLS || flow == PFL_JUMPS))
        scan->body = *frame;
    if (leaves)
        scan->since_jump = (struct frame_layout){0};
    if (leaves || flow == PFL_CALLS)
        scan->since_call = (struct frame_layout){0};
}

static struct pfl_rule conclude(const struct pfl_arch *arch, struct frame_layout frame)
{
    int64_t pushed = arch->link ? 0 : arch->word_size;
    int64_t size = pushed - (frame.has_lost_sp ? frame.fp : frame.sp);
    bool is_sound =
        frame.has_lost_sp ? frame.has_fp : frame.sp < 0 && (!pushed || size % CALL_ALIGNMENT == 0);
    if (!is_sound || size < 0 || size > PFL_LARGEST_CFA_OFFSET || frame.link_slot < INT16_MIN ||
        frame.fp_slot - pushed < INT16_MIN)
        return (struct pfl_rule){.kind = PFL_RULE_NONE};
    return (struct pfl_rule){
        .kind = frame.has_lost_sp ? PFL_RULE_FROM_FP : PFL_RULE_FROM_SP,
        .from_code = true,
        .cfa_offset = (uint32_t)size & PFL_LARGEST_CFA_OFFSET,
        .return_offset = (int16_t)(pushed ? -pushed : frame.link_slot),
        .fp_offset = (int16_t)(frame.fp_slot < 0 ? frame.fp_slot - pushed : 0),
    };
}

struct pfl_rule pfl_prologue_rule(const struct pfl_image *image, uint64_t lowest, uint64_t address)
{
    struct pfl_code code = pfl_image_code(image, address);
    const struct pfl_arch *arch = pfl_arch_at(image->arch, code);
    uint64_t distance =
        PFL_MIN(PFL_MIN(address - lowest, FARTHEST_START), (uint64_t)(code.at - code.begin));
    code = pfl_code_moved(code, -(int64_t)(distance - distance % (arch->link ? 4 : 1)));
    if (arch->link && distance % 4 == 2)
        code = pfl_code_moved(code, -2);

    struct prologue_scan scan = {0};
    for (enum pfl_flow pending = PFL_GOES_ON; code.address < address;) {
        struct pfl_effect effect = arch->effect_at(code);
        scan_instruction(&scan, &effect);
        if (!effect.is_delayed)
            note_flow(&scan, pending ? pending : effect.flow, arch->link);
        pending = effect.is_delayed ? effect.flow : PFL_GOES_ON;
        code = pfl_code_moved(code, effect.length);
    }
    note_flow(&scan, PFL_CALLS, arch->link);
    return conclude(arch, scan.body);
}

struct pfl_rule pfl_prologue_rule_within(const struct pfl_image *image, uint64_t start,
                                         uint64_t address)
{
    const struct pfl_arch *arch = image->arch;
    struct frame_layout frame = {0};
    for (struct pfl_code code = pfl_image_code(image, start); code.address < address;) {
        struct pfl_effect effect = arch->effect_at(code);
        apply(&frame, &effect);
        if (effect.flow > PFL_PADS)
            frame = (struct frame_layout){0};
        code = pfl_code_moved(code, effect.length);
    }
    struct pfl_rule rule = frame.sp ? conclude(arch, frame) : pfl_rule_frameless(arch, 0);
    rule.from_code = rule.kind != PFL_RULE_NONE;
    return rule;
}

uint64_t pfl_prologue_frame_size(const struct pfl_image *image, uint64_t start, uint64_t end)
{
    struct pfl_code code = pfl_image_code(image, start);
    const struct pfl_arch *arch = pfl_arch_at(image->arch, code);
    int64_t sp = 0;
    while (code.address < PFL_MIN(end, start + FARTHEST_START)) {
        struct pfl_effect effect = arch->effect_at(code);
        if (effect.sp_change > 0 || effect.sp_from_fp || effect.flow == PFL_CALLS)
            break;
        sp += effect.sp_change;
        code = pfl_code_moved(code, effect.length);
    }
    return (uint64_t)-sp + pfl_rule_frameless(arch, 0).cfa_offset;
}
