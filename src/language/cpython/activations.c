#include "language/cpython/activations.h"

#include "unwind/rows.h"

enum {
    PROLOGUE = 512, /* bytes of the evaluator, at most */
};

void pfl_python_activations_free(struct pfl_python_activations *activations)
{
    pfl_vector_free(&activations->callees);
    pfl_vector_free(activations);
}

static bool find_row(const struct pfl_frame *frame, struct pfl_row *row)
{
    struct pfl_binary *binary = frame->site.binary;
    uint64_t address;
    return binary->image && pfl_image_address(binary->image, frame->site.offset, &address) &&
           pfl_rows_find(binary, address, !frame->interrupted, row) >= PFL_ROW_EXACT;
}

/* Sets the `wanted` registers that a callee has saved or still has. Returns those that are left. */
static uint64_t restore_from(const struct pfl_frame *callee, uint64_t cfa, uint64_t wanted,
                             struct pfl_registers *registers)
{
    struct pfl_row row;
    uint64_t left = 0;
    if (!find_row(callee, &row))
        return 0;
    for (; wanted; wanted &= wanted - 1) {
        unsigned number = (unsigned)__builtin_ctzll(wanted);
        struct pfl_register_rule rule = row.registers[number];
        uint64_t slot = cfa + (uint64_t)rule.value;
        uint64_t value;
        bool is_saved = rule.where == PFL_AT_OFFSET && !pfl_frame_has_popped(callee, cfa, slot);
        if (rule.where != PFL_AT_OFFSET && rule.where != PFL_SAME)
            continue;
        if (is_saved ? pfl_memory_peek(callee->memory, slot, &value)
                     : pfl_registers_get(&callee->registers, number, &value))
            pfl_registers_set(registers, number, value);
        else if (!is_saved)
            left |= pfl_register_bit(number);
    }
    return left;
}

/*
 * The unwinder's quick steps drop most registers. Each is where the outermost callee that needed it
 * has saved it, so only a few of those have their unwind tables read in full.
 */
static void restore_registers(const struct pfl_python_activations *activations, uint64_t preserved,
                              struct pfl_frame *frame)
{
    uint64_t wanted = preserved & ~frame->registers.known;
    uint64_t cfa = frame->registers.values[frame->arch->sp];
    for (size_t i = activations->callees.count; wanted && i--;) {
        const struct pfl_frame *callee = &activations->callees.items[i];
        wanted = restore_from(callee, cfa, wanted, &frame->registers);
        cfa = callee->registers.values[frame->arch->sp];
    }
}

/* Copies the slots of the evaluator's frame, but for those that belong to its caller. */
static void copy_slots(struct pfl_python_activation *activation,
                       const struct pfl_python_build *build, const struct pfl_memory *memory)
{
    uint64_t *slots = activation->words + PFL_REGISTERS;
    size_t count = (size_t)PFL_MIN((activation->cfa - activation->sp) / sizeof *slots,
                                   PFL_PYTHON_PLACES - PFL_REGISTERS);
    for (size_t i = 0; i < count; i++)
        if (!pfl_memory_peek(memory, activation->sp + i * sizeof *slots, &slots[i]))
            slots[i] = 0;
    for (size_t i = 0; i < PFL_REGISTERS; i++) {
        uint64_t index = (activation->cfa - build->saves[i] - activation->sp) / sizeof *slots;
        if (index < count)
            slots[index] = 0;
    }
    activation->count = PFL_REGISTERS + count;
}

static void add_activation(struct pfl_python_activations *activations,
                           const struct pfl_python_build *build, const struct pfl_frame *frame,
                           size_t entry, uint64_t address)
{
    if (!pfl_vector_reserve(activations, activations->count + 1) || !activations->items)
        return;
    struct pfl_python_activation *activation = &activations->items[activations->count++];
    activation->entry = entry;
    activation->site = frame->interrupted ? 0 : address;
    activation->is_starting = frame->interrupted && address - build->parts[0].start < PROLOGUE;
    activation->sp = frame->registers.values[frame->arch->sp];
    activation->cfa = 0;
    activation->count = PFL_REGISTERS;
    uint64_t usable = frame->registers.known & (frame->interrupted ? UINT64_MAX : build->preserved);
    for (unsigned i = 0; i < PFL_REGISTERS; i++)
        activation->words[i] = usable >> i & 1 ? frame->registers.values[i] : 0;
}

/* No register can be followed through a frame that has no table. */
static void add_callee(struct pfl_python_activations *activations, const struct pfl_frame *frame,
                       struct pfl_rule rule)
{
    if (rule.from_code || !pfl_vector_push(&activations->callees, *frame))
        activations->callees.count = 0;
}

/* An evaluator's slots are copied at its caller, when the step has fetched any beyond the copy. */
void pfl_python_activations_visit(struct pfl_python_activations *activations,
                                  const struct pfl_python_build *build,
                                  const struct pfl_language_process *process,
                                  const struct pfl_walker *walk)
{
    const struct pfl_frame *frame = &walk->frame;
    size_t entry = walk->chain->count - 1;
    size_t count = activations->count;
    struct pfl_python_activation *last = count ? &activations->items[count - 1] : NULL;
    if (last && !last->cfa) {
        last->cfa = frame->registers.values[frame->arch->sp];
        copy_slots(last, build, frame->memory);
        if (frame->site.binary->kind == PFL_BINARY_MEMORY) /* a trampoline of python -X perf */
            pfl_splice_edit(process->splice, walk->chain, entry, PFL_EDIT_REMOVE, 0);
    }
    uint64_t address = frame->registers.values[frame->arch->pc] - process->bias;
    if (!pfl_python_is_evaluator(build, address - !frame->interrupted)) {
        add_callee(activations, frame, walk->rule);
        return;
    }
    struct pfl_frame evaluator = *frame;
    restore_registers(activations, build->preserved, &evaluator);
    add_activation(activations, build, &evaluator, entry, address);
    activations->callees.count = 0;
    add_callee(activations, &evaluator, walk->rule);
}
