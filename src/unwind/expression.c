#include "unwind/expression.h"

#include "binary/cfi_codes.h"

enum {
    STACK_DEPTH = 32,
    MOST_STEPS = 1000, /* branches can loop */
};

struct expression_machine {
    struct pfl_cursor whole, code;
    const struct pfl_registers *registers;
    struct pfl_memory *memory;
    uint64_t stack[STACK_DEPTH];
    size_t depth;
};

static uint64_t fail(struct expression_machine *machine)
{
    pfl_cursor_fail(&machine->code);
    return 0;
}

static void push(struct expression_machine *machine, uint64_t value)
{
    if (machine->depth == STACK_DEPTH)
        fail(machine);
    else
        machine->stack[machine->depth++] = value;
}

static uint64_t pick(struct expression_machine *machine, size_t below_top)
{
    return below_top < machine->depth ? machine->stack[machine->depth - 1 - below_top]
                                      : fail(machine);
}

static uint64_t pop(struct expression_machine *machine)
{
    return machine->depth ? machine->stack[--machine->depth] : fail(machine);
}

static uint64_t binary(struct expression_machine *machine, uint8_t op)
{
    uint64_t b = pop(machine);
    uint64_t a = pop(machine);

    /* clang-format off */
    switch (op) {
    case DW_OP_and:   return a & b;
    case DW_OP_or:    return a | b;
    case DW_OP_xor:   return a ^ b;
    case DW_OP_plus:  return a + b;
    case DW_OP_minus: return a - b;
    case DW_OP_mul:   return a * b;
    case DW_OP_shl:   return b < 64 ? a << b : 0;
    case DW_OP_shr:   return b < 64 ? a >> b : 0;
    case DW_OP_shra:  return (uint64_t)((int64_t)a >> PFL_MIN(b, 63));
    case DW_OP_eq:    return a == b;
    case DW_OP_ne:    return a != b;
    case DW_OP_lt:    return (int64_t)a < (int64_t)b;
    case DW_OP_le:    return (int64_t)a <= (int64_t)b;
    case DW_OP_gt:    return (int64_t)a > (int64_t)b;
    case DW_OP_ge:    return (int64_t)a >= (int64_t)b;
    default:          return fail(machine);
    }
    /* clang-format on */
}

static uint64_t register_plus_offset(struct expression_machine *machine, uint64_t number)
{
    uint64_t value;
    uint64_t offset = (uint64_t)pfl_cursor_sleb(&machine->code);
    return pfl_registers_get(machine->registers, number, &value) ? value + offset : fail(machine);
}

static uint64_t load(struct expression_machine *machine)
{
    uint64_t value;
    uint64_t address = pop(machine);
    bool loaded = !machine->code.failed && pfl_memory_read(machine->memory, address, &value);
    return loaded ? value : fail(machine);
}

/* The value that an operation pushes. */
static uint64_t compute(struct expression_machine *machine, uint8_t op)
{
    struct pfl_cursor *code = &machine->code;
    if (op >= DW_OP_lit0 && op <= DW_OP_lit31)
        return op - DW_OP_lit0;
    if (op >= DW_OP_breg0 && op <= DW_OP_breg31)
        return register_plus_offset(machine, op - DW_OP_breg0);

    /* clang-format off */
    switch (op) {
    case DW_OP_bregx:       return register_plus_offset(machine, pfl_cursor_uleb(code));
    case DW_OP_const1u:     return pfl_cursor_u8(code);
    case DW_OP_const1s:     return (uint64_t)(int8_t)pfl_cursor_u8(code);
    case DW_OP_const2u:     return pfl_cursor_u16(code);
    case DW_OP_const2s:     return (uint64_t)(int16_t)pfl_cursor_u16(code);
    case DW_OP_const4u:     return pfl_cursor_u32(code);
    case DW_OP_const4s:     return (uint64_t)(int32_t)pfl_cursor_u32(code);
    case DW_OP_const8u:
    case DW_OP_const8s:     return pfl_cursor_u64(code);
    case DW_OP_constu:      return pfl_cursor_uleb(code);
    case DW_OP_consts:      return (uint64_t)pfl_cursor_sleb(code);
    case DW_OP_dup:         return pick(machine, 0);
    case DW_OP_over:        return pick(machine, 1);
    case DW_OP_pick:        return pick(machine, pfl_cursor_u8(code));
    case DW_OP_deref:       return load(machine);
    case DW_OP_neg:         return -pop(machine);
    case DW_OP_not:         return ~pop(machine);
    case DW_OP_plus_uconst: return pop(machine) + pfl_cursor_uleb(code);
    default:                return binary(machine, op);
    }
    /* clang-format on */
}

static void branch(struct expression_machine *machine, bool taken)
{
    int16_t distance = (int16_t)pfl_cursor_u16(&machine->code);
    if (taken && !machine->code.failed)
        machine->code = pfl_cursor_from(
            machine->whole, (uint64_t)(machine->code.at - machine->whole.at + distance));
}

static void execute(struct expression_machine *machine, uint8_t op)
{
    if (op == DW_OP_skip || op == DW_OP_bra) {
        branch(machine, op == DW_OP_skip || pop(machine));
    } else if (op == DW_OP_drop) {
        pop(machine);
    } else if (op == DW_OP_swap) {
        uint64_t top = pop(machine);
        uint64_t second = pop(machine);
        push(machine, top);
        push(machine, second);
    } else if (op != DW_OP_nop) {
        push(machine, compute(machine, op));
    }
}

bool pfl_expression_evaluate(struct pfl_cursor code, const struct pfl_registers *registers,
                             struct pfl_memory *memory, const uint64_t *initial, uint64_t *result)
{
    struct expression_machine machine = {
        .whole = code, .code = code, .registers = registers, .memory = memory};
    if (initial)
        push(&machine, *initial);
    for (int steps = 0; pfl_cursor_left(&machine.code); steps++) {
        if (steps == MOST_STEPS)
            return false;
        execute(&machine, pfl_cursor_u8(&machine.code));
    }
    *result = pop(&machine);
    return !machine.code.failed;
}
