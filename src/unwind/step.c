#include "unwind/step.h"

#include "unwind/expression.h"
#include "unwind/rows.h"

enum {
    LARGEST_FRAME = 1 << 20,
    CLONE_RESULT = 0, /* the DWARF number of its register on x86 */
};

static bool evaluate(const struct pfl_frame *frame, struct pfl_register_rule location,
                     const uint64_t *initial, uint64_t *result)
{
    return pfl_expression_evaluate(pfl_cursor_over(location.expression, (size_t)location.value),
                                   &frame->registers, frame->memory, initial, result);
}

/* Finds the caller's value of a register, and the slot that held it if any. */
static bool restore(const struct pfl_frame *frame, const struct pfl_row *row, unsigned number,
                    uint64_t cfa, uint64_t *slot, uint64_t *value)
{
    struct pfl_register_rule location = row->registers[number];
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
        if (number != frame->arch->pc && pfl_frame_has_popped(frame, cfa, computed))
            return pfl_registers_get(&frame->registers, number, value);
        break;
    }
    *slot = computed;
    if (number == row->return_column)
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
    struct pfl_binary *binary = frame->site.binary;
    const struct pfl_arch *arch = frame->arch;
    uint64_t address;
    struct pfl_row row;
    if (!binary->image || !pfl_image_address(binary->image, frame->site.offset, &address))
        return PFL_STEP_NO_RULE;
    enum pfl_row_source source = pfl_rows_find(binary, address, !frame->interrupted, &row);
    if (source < PFL_ROW_EXACT || source == PFL_ROW_OF_GO_SWITCH)
        return source == PFL_ROW_MALFORMED ? PFL_STEP_BAD_RULE : PFL_STEP_NO_RULE;

    /* Only the return address may cause a read of the live thread, so it is restored first. */
    uint64_t cfa;
    uint64_t pc;
    frame->memory->failure = PERFLET_TRUNCATION_NONE;
    if (!find_cfa(frame, &row, &cfa) ||
        !restore(frame, &row, row.return_column, cfa, &frame->return_slot, &pc))
        return frame->memory->failure ? PFL_STEP_NO_MEMORY : PFL_STEP_BAD_RULE;

    struct pfl_registers caller = {.known = 0};
    for (unsigned number = 0; number < PFL_REGISTERS; number++) {
        uint64_t slot;
        uint64_t value;
        if (number != arch->pc && number != row.return_column &&
            restore(frame, &row, number, cfa, &slot, &value))
            pfl_registers_set(&caller, number, value);
    }
    if (row.registers[arch->sp].where == PFL_SAME)
        pfl_registers_set(&caller, arch->sp, cfa);
    pfl_registers_set(&caller, arch->pc, pc);
    frame->registers = caller;
    return caller.known >> arch->sp & 1 ? PFL_STEP_DONE : PFL_STEP_BAD_RULE;
}

enum pfl_step pfl_step_after_clone(struct pfl_frame *frame)
{
    uint64_t result;
    if (!pfl_registers_get(&frame->registers, CLONE_RESULT, &result))
        return PFL_STEP_NO_RULE;
    return result ? pfl_step_compact(frame, pfl_rule_frameless(frame->arch, 0)) : PFL_STEP_AT_ROOT;
}

enum pfl_step pfl_step_by_frame_pointer(struct pfl_frame *frame)
{
    /* The register is taken for a frame pointer only if it points a short way up the stack. */
    const struct pfl_arch *arch = frame->arch;
    uint64_t fp;
    if (!arch->has_frame_records || !pfl_registers_get(&frame->registers, arch->fp, &fp) ||
        fp % arch->word_size || fp - frame->registers.values[arch->sp] > LARGEST_FRAME)
        return PFL_STEP_NO_RULE;
    frame->has_vague_sp = arch->link; /* a frame record may be anywhere in its frame */
    return pfl_step_compact(frame, pfl_rule_framed(arch));
}
