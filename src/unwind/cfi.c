#include "unwind/cfi.h"

#include "binary/cfi_codes.h"

enum {
    REMEMBERED_ROWS = 8, /* compilers use one */
    RESULT_REGISTER = 0, /* on x86 and ARM */
};

struct cfi_machine {
    const struct pfl_fde *fde;
    struct pfl_cursor code;
    uint64_t address; /* from which the row holds */
    struct pfl_row *row;
    int32_t cfa_offset; /* outlives an expression, for a later DW_CFA_def_cfa_register */
    struct pfl_row initial;
    struct pfl_row remembered[REMEMBERED_ROWS];
    size_t depth;
    bool has_saved_result;
};

static int32_t narrow(struct cfi_machine *machine, int64_t value)
{
    if (value != (int32_t)value)
        pfl_cursor_fail(&machine->code);
    return (int32_t)value;
}

static int32_t read_plain(struct cfi_machine *machine)
{
    return narrow(machine, (int64_t)pfl_cursor_uleb(&machine->code));
}

static int32_t read_factored(struct cfi_machine *machine, bool is_signed)
{
    uint64_t factor = pfl_cursor_leb128(&machine->code, is_signed);
    return narrow(machine, (int64_t)(factor * (uint64_t)machine->fde->data_alignment));
}

static struct pfl_register_rule read_expression(struct cfi_machine *machine, enum pfl_where where)
{
    int32_t size = read_plain(machine);
    return (struct pfl_register_rule){where, size, pfl_cursor_take(&machine->code, (uint64_t)size)};
}

static struct pfl_register_rule read_location(struct cfi_machine *machine, uint8_t op,
                                              uint64_t number)
{
    switch (op) {
    case DW_CFA_offset:
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        return (struct pfl_register_rule){
            PFL_AT_OFFSET, read_factored(machine, op == DW_CFA_offset_extended_sf), NULL};
    case DW_CFA_GNU_negative_offset_extended:
        return (struct pfl_register_rule){
            PFL_AT_OFFSET, narrow(machine, -(int64_t)read_factored(machine, false)), NULL};
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        return (struct pfl_register_rule){PFL_IS_OFFSET,
                                          read_factored(machine, op == DW_CFA_val_offset_sf), NULL};
    case DW_CFA_restore:
    case DW_CFA_restore_extended:
        return machine->initial.registers[number % PFL_REGISTERS];
    case DW_CFA_undefined:
        return (struct pfl_register_rule){PFL_UNDEFINED, 0, NULL};
    case DW_CFA_register:
        return (struct pfl_register_rule){PFL_IN_REGISTER, read_plain(machine), NULL};
    case DW_CFA_expression:
        return read_expression(machine, PFL_AT_EXPRESSION);
    case DW_CFA_val_expression:
        return read_expression(machine, PFL_IS_EXPRESSION);
    default:
        if (op != DW_CFA_same_value)
            pfl_cursor_fail(&machine->code);
        return (struct pfl_register_rule){PFL_SAME, 0, NULL};
    }
}

static void set_register(struct cfi_machine *machine, uint8_t op, uint64_t number)
{
    struct pfl_register_rule location = read_location(machine, op, number);
    if (number < PFL_REGISTERS)
        machine->row->registers[number] = location;
    machine->has_saved_result |= number == RESULT_REGISTER && (location.where == PFL_AT_OFFSET ||
                                                               location.where == PFL_AT_EXPRESSION);
}

static void define_cfa(struct cfi_machine *machine, uint8_t op)
{
    if (op == DW_CFA_def_cfa || op == DW_CFA_def_cfa_sf || op == DW_CFA_def_cfa_register)
        machine->row->cfa_register = (unsigned)read_plain(machine);
    if (op == DW_CFA_def_cfa || op == DW_CFA_def_cfa_offset)
        machine->cfa_offset = read_plain(machine);
    if (op == DW_CFA_def_cfa_sf || op == DW_CFA_def_cfa_offset_sf)
        machine->cfa_offset = read_factored(machine, true);
    machine->row->cfa = (struct pfl_register_rule){PFL_IS_OFFSET, machine->cfa_offset, NULL};
}

static void swap_state(struct cfi_machine *machine, bool remember)
{
    if (machine->depth == (remember ? REMEMBERED_ROWS : 0)) {
        pfl_cursor_fail(&machine->code);
    } else if (remember) {
        machine->remembered[machine->depth++] = *machine->row;
    } else {
        *machine->row = machine->remembered[--machine->depth];
        if (machine->row->cfa.where == PFL_IS_OFFSET)
            machine->cfa_offset = machine->row->cfa.value;
    }
}

/* Returns by how many units the instruction moves on in the function's code. */
static uint64_t execute(struct cfi_machine *machine)
{
    struct pfl_cursor *code = &machine->code;
    uint8_t op = pfl_cursor_u8(code);

    /* Three instructions have their operand in the low six bits. */
    switch (op & 0xc0 ? op & 0xc0 : op) {
    case DW_CFA_advance_loc:
        return op & 0x3f;
    case DW_CFA_advance_loc1:
        return pfl_cursor_u8(code);
    case DW_CFA_advance_loc2:
        return pfl_cursor_u16(code);
    case DW_CFA_advance_loc4:
        return pfl_cursor_u32(code);
    case DW_CFA_offset:
    case DW_CFA_restore:
        set_register(machine, op & 0xc0, op & 0x3f);
        return 0;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        define_cfa(machine, op);
        return 0;
    case DW_CFA_def_cfa_expression:
        machine->row->cfa = read_expression(machine, PFL_IS_EXPRESSION);
        return 0;
    case DW_CFA_remember_state:
    case DW_CFA_restore_state:
        swap_state(machine, op == DW_CFA_remember_state);
        return 0;
    case DW_CFA_GNU_args_size:
        pfl_cursor_uleb(code);
        return 0;
    case DW_CFA_nop:
    case DW_CFA_GNU_window_save: /* on ARM64, signs the return address; those bits are always cut */
        return 0;
    default:
        set_register(machine, op, pfl_cursor_uleb(code));
        return 0;
    }
}

static bool run(struct cfi_machine *machine, struct pfl_cursor code, uint64_t address)
{
    machine->code = code;
    while (pfl_cursor_left(&machine->code) && machine->address <= address)
        machine->address += execute(machine) * machine->fde->code_alignment;
    return !machine->code.failed;
}

bool pfl_cfi_row(const struct pfl_fde *fde, uint64_t address, struct pfl_row *row)
{
    /* The remembered rows are large, and are written before they are read. */
    struct cfi_machine machine;
    machine.fde = fde;
    machine.address = fde->start;
    machine.row = row;
    machine.cfa_offset = 0;
    machine.depth = 0;
    machine.has_saved_result = false;
    machine.initial = *row = (struct pfl_row){0};

    if (!run(&machine, fde->common_program, address))
        return false;
    machine.initial = *row;
    bool is_sound = run(&machine, fde->program, address);
    row->return_column = (unsigned)fde->return_column;
    row->has_saved_result = machine.has_saved_result;
    return is_sound && fde->return_column < PFL_REGISTERS;
}
