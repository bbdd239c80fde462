#include "unwind/step.h"

#include "unwind/cfi.h"
#include "unwind/expression.h"

enum {
    CLONE_GAP = 16,        /* bytes that the C library leaves uncovered around its clone call */
    LARGEST_LEAF = 4096,   /* a call to further before the pc is not taken to be its function's */
    LARGEST_FRAME = 1 << 20,
};

static bool evaluate(const struct pfl_frame *frame, struct pfl_location location,
                     const uint64_t *initial, uint64_t *result)
{
    return pfl_expression_evaluate(pfl_cursor_over(location.expression, (size_t)location.value),
                                   &frame->registers, frame->memory, initial, result);
}

/* Finds the caller's value of a register, and the slot that held it if any. */
static bool restore(const struct pfl_frame *frame, const struct pfl_row *row, unsigned number,
                    uint64_t cfa, uint64_t *slot, uint64_t *value)
{
    struct pfl_location location = row->registers[number];
    uint64_t computed = cfa + (uint64_t)location.value;
    *slot = 0;

    switch (location.where) {
    case PFL_UNDEFINED:
        return false;
    case PFL_SAME:
        return pfl_registers_get(&frame->registers, number, value);
    case PFL_IN_REGISTER:
        return pfl_registers_get(&frame->registers, (uint64_t)location.value, value);
    case PFL_IS_EXPRESSION:
        return evaluate(frame, location, &cfa, value);
    case PFL_IS_OFFSET:
        *value = computed;
        return true;
    case PFL_AT_EXPRESSION:
        if (!evaluate(frame, location, &cfa, &computed))
            return false;
        break;
    case PFL_AT_OFFSET:
        if (number != frame->arch->pc && pfl_frame_has_popped(frame, computed))
            return pfl_registers_get(&frame->registers, number, value);
        break;
    }
    *slot = computed;
    if (number == frame->arch->pc)
        return pfl_memory_read(frame->memory, computed, value);
    return pfl_memory_peek(frame->memory, computed, value);
}

static bool find_cfa(const struct pfl_frame *frame, const struct pfl_row *row, uint64_t *cfa)
{
    if (row->cfa.where == PFL_IS_EXPRESSION)
        return evaluate(frame, row->cfa, NULL, cfa);
    if (row->cfa.where != PFL_IS_OFFSET ||
        !pfl_registers_get(&frame->registers, row->cfa_register, cfa))
        return false;
    *cfa += (uint64_t)row->cfa.value;
    return true;
}

enum pfl_step pfl_step_general(struct pfl_frame *frame)
{
    const struct pfl_binary *binary = frame->site.binary;
    const struct pfl_arch *arch = frame->arch;
    uint64_t address;
    struct pfl_fde fde;
    struct pfl_row row;
    if (!binary->image || !pfl_image_address(binary->image, frame->site.offset, &address) ||
        !pfl_frames_find(&binary->frames, address, &fde))
        return PFL_STEP_NO_RULE;
    if (!pfl_cfi_row(&fde, address, &row))
        return PFL_STEP_BAD_RULE;

    /* The return address goes first, as the one value that is worth a read of the live thread. */
    uint64_t cfa;
    uint64_t pc;
    frame->memory->failure = PERFLET_TRUNCATION_NONE;
    if (!find_cfa(frame, &row, &cfa) ||
        !restore(frame, &row, (unsigned)fde.return_column, cfa, &frame->return_slot, &pc))
        return frame->memory->failure ? PFL_STEP_NO_MEMORY : PFL_STEP_BAD_RULE;

    struct pfl_registers caller = {.known = 0};
    for (unsigned number = 0; number < PFL_REGISTERS; number++) {
        uint64_t slot;
        uint64_t value;
        if (number != arch->pc && restore(frame, &row, number, cfa, &slot, &value))
            pfl_registers_set(&caller, number, value);
    }
    if (row.registers[arch->sp].where == PFL_SAME)
        pfl_registers_set(&caller, arch->sp, cfa);
    pfl_registers_set(&caller, arch->pc, pc);
    frame->registers = caller;
    return caller.known >> arch->sp & 1 ? PFL_STEP_DONE : PFL_STEP_BAD_RULE;
}

/*
 * No one table can describe the code from a clone call to the branch after it, which runs in the
 * parent and in the new thread. It lies between the parent's entry and the thread's root.
 */
static enum pfl_step step_around_clone(struct pfl_frame *frame, struct pfl_rules *rules,
                                       uint64_t address)
{
    struct pfl_binary *binary = frame->site.binary;
    struct pfl_fde gap;
    uint64_t result;
    uint64_t to_offset = frame->site.offset - address;
    if (pfl_frames_find(&binary->frames, address, &gap) || gap.end - gap.start > CLONE_GAP ||
        !frame->arch->system_call_before(pfl_image_code(binary->image, gap.start + 2)) ||
        pfl_rules_get(rules, binary, gap.end + to_offset).kind != PFL_RULE_ROOT ||
        !pfl_registers_get(&frame->registers, frame->arch->result, &result))
        return PFL_STEP_NO_RULE;

    if (result == 0)
        return PFL_STEP_AT_ROOT;
    struct pfl_rule before = pfl_rules_get(rules, binary, gap.start - 1 + to_offset);
    return before.kind == PFL_RULE_FROM_SP ? pfl_step_compact(frame, before) : PFL_STEP_NO_RULE;
}

/* Whether the top of the stack returns to a direct call of a function here that has no frame. */
static bool is_frameless_leaf(const struct pfl_frame *frame, uint64_t address)
{
    const struct pfl_arch *arch = frame->arch;
    const struct pfl_image *image = frame->site.binary->image;
    uint64_t top;
    if (!pfl_memory_peek(frame->memory, frame->registers.values[arch->sp], &top))
        return false;
    uint64_t load_bias = frame->registers.values[arch->pc] - address;
    struct pfl_transfer call = arch->call_before(pfl_image_code(image, top - load_bias));
    struct pfl_fde gap;
    pfl_frames_find(&frame->site.binary->frames, address, &gap);
    if (!call.direct || call.target < gap.start || address - call.target >= LARGEST_LEAF)
        return false;

    /* A prologue on the way means another function, or a frame with a stale word on top. */
    for (struct pfl_code code = pfl_image_code(image, call.target); code.address < address;
         code.address++, code.at++)
        if (code.at == code.end || arch->prologue_depth(code) == 1)
            return false;
    return true;
}

enum pfl_step pfl_step_without_table(struct pfl_frame *frame, struct pfl_rules *rules)
{
    const struct pfl_arch *arch = frame->arch;
    const struct pfl_image *image = frame->site.binary->image;
    uint64_t address;
    int depth = -1;

    if (frame->interrupted && image && image->arch == arch &&
        pfl_image_address(image, frame->site.offset, &address)) {
        enum pfl_step step = step_around_clone(frame, rules, address);
        if (step != PFL_STEP_NO_RULE)
            return step;
        depth = arch->prologue_depth(pfl_image_code(image, address));
        if (depth < 0 && is_frameless_leaf(frame, address))
            depth = 0;
    }

    /* A frame pointer leads a little way up the stack. Anything else is just a number. */
    uint64_t sp = frame->registers.values[arch->sp];
    uint64_t fp;
    if (depth < 0 && (!pfl_registers_get(&frame->registers, arch->fp, &fp) ||
                      fp % arch->word_size || fp - sp > LARGEST_FRAME))
        return PFL_STEP_NO_RULE;
    enum pfl_step step = pfl_step_compact(
        frame, depth < 0 ? pfl_rule_framed(arch) : pfl_rule_frameless(arch, (unsigned)depth));
    return step == PFL_STEP_DONE ? PFL_STEP_GUESSED : step;
}
