#include "language/hotspot/frames.h"

#include "language/hotspot/compiled.h"
#include "language/hotspot/method.h"
#include "language/hotspot/site.h"

enum {
    LARGEST_FRAME = 1 << 20,
    FARTHEST_GUESS = 4096, /* arguments, or all the registers */
};

struct visit {
    struct pfl_hotspot *vm;
    struct pfl_walker *walk;
    const struct pfl_hotspot_site *site;
    uint64_t sp, fp; /* the latter is 0 if it is not known */
};

/* The registers of a caller. Its stack pointer is the one that its frame size counts from. */
struct java_caller {
    uint64_t pc, sp, fp;
    uint64_t return_slot; /* or 0 */
};

static void edit(const struct visit *visit, enum pfl_edit_kind kind, uint64_t value)
{
    const struct pfl_chain *chain = visit->walk->chain;
    pfl_splice_edit(visit->vm->process->splice, chain, chain->count - 1, kind, value);
}

static void add_frames(const struct visit *visit, const uint64_t *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        edit(visit, PFL_EDIT_ADD, frames[i]);
    edit(visit, PFL_EDIT_REMOVE, 0);
}

/* 0 if it is not known. */
static uint64_t register_value(const struct visit *visit, unsigned number)
{
    uint64_t value = 0;
    pfl_registers_get(&visit->walk->frame.registers, number, &value);
    return value;
}

/* 0 if it cannot be read. What lies below the stack pointer is no part of a frame. */
static uint64_t stack_word(const struct visit *visit, uint64_t address)
{
    uint64_t value = 0;
    if (address - visit->sp < LARGEST_FRAME && !visit->walk->frame.memory->failure)
        pfl_memory_read(visit->walk->frame.memory, address, &value);
    return value;
}

/* The same for a guess, which is not worth a read of the live thread. */
static uint64_t known_stack_word(const struct visit *visit, uint64_t address)
{
    uint64_t value = 0;
    pfl_memory_peek(visit->walk->frame.memory, address, &value);
    return value;
}

static enum pfl_step give_up(const struct visit *visit)
{
    struct pfl_memory *memory = visit->walk->frame.memory;
    memory->failure = memory->failure ?: PERFLET_TRUNCATION_RUNTIME;
    return PFL_STEP_NO_MEMORY;
}

static uint64_t without_signature(const struct visit *visit, uint64_t pc)
{
    return visit->vm->arch->signs_returns ? pc & ((UINT64_C(1) << 48) - 1) : pc;
}

static bool is_native_return_address(const struct visit *visit, uint64_t pc)
{
    struct pfl_code_site call;
    if (visit->site->blob->kind != PFL_BLOB_STUB ||
        !pfl_code_site_at(visit->walk->space, pc - 1, &call))
        return false;
    struct pfl_transfer transfer = pfl_code_site_call(call);
    return transfer.direct || transfer.indirect || !call.binary->image;
}

/* Only stubs are called by native code. Below one that deoptimises, frames are still blank. */
static bool is_possible(const struct visit *visit, struct java_caller caller)
{
    uint64_t pc = without_signature(visit, caller.pc);
    if (caller.sp - visit->sp >= LARGEST_FRAME)
        return false;
    if (!pfl_hotspot_heap_at(visit->vm, pc))
        return is_native_return_address(visit, pc);
    const struct pfl_hotspot_site *site = pfl_hotspot_site_at(visit->vm, pc, false);
    return site && site->is_returned_to &&
           (site->phase.codelet != PFL_CODELET_RESUME || visit->site->blob->kind != PFL_BLOB_STUB);
}

static enum pfl_step move_to(const struct visit *visit, struct java_caller caller)
{
    struct pfl_frame *frame = &visit->walk->frame;
    frame->registers.known = 0;
    pfl_registers_set(&frame->registers, frame->arch->pc, caller.pc);
    pfl_registers_set(&frame->registers, frame->arch->sp, caller.sp);
    if (caller.fp)
        pfl_registers_set(&frame->registers, frame->arch->fp, caller.fp);
    frame->return_slot = caller.return_slot;
    frame->has_vague_sp = false;
    return PFL_STEP_DONE;
}

static struct java_caller caller_by_rule(const struct visit *visit, struct pfl_rule rule)
{
    uint64_t cfa = (rule.kind == PFL_RULE_FROM_SP ? visit->sp : visit->fp) + rule.cfa_offset;
    struct java_caller caller = {register_value(visit, visit->vm->arch->link), cfa, visit->fp, 0};
    if (rule.return_offset) {
        caller.return_slot = cfa + (uint64_t)rule.return_offset;
        caller.pc = stack_word(visit, caller.return_slot);
    }
    if (rule.fp_offset)
        caller.fp = stack_word(visit, cfa + (uint64_t)rule.fp_offset);
    else if (visit->site->is_in_prologue && visit->fp == cfa - 16)
        caller.fp = stack_word(visit, visit->fp);
    return caller;
}

/* Stale return addresses lie all over a stack, so a guess must also explain the next frame. */
static bool is_likely(const struct visit *visit, struct java_caller caller)
{
    if (!is_possible(visit, caller) ||
        caller.sp - visit->sp > FARTHEST_GUESS + visit->site->blob->frame_size)
        return false;
    const struct pfl_hotspot_site *site =
        pfl_hotspot_site_at(visit->vm, without_signature(visit, caller.pc), false);
    if (!site || site->blob->kind == PFL_BLOB_STUB)
        return caller.pc == visit->vm->call_stub_return;
    uint64_t slot = site->blob->kind == PFL_BLOB_INTERPRETER
                        ? caller.fp + 8
                        : caller.sp + site->rule.cfa_offset - 8;
    return is_possible(visit, (struct java_caller){known_stack_word(visit, slot), slot, 0, 0});
}

/* For code that moves its return address about, or leaves by a jump. */
static enum pfl_step guess_caller(const struct visit *visit)
{
    const struct pfl_arch *arch = visit->vm->arch;
    struct pfl_hotspot_convention convention = pfl_hotspot_convention_of(visit->vm);
    uint64_t sp = visit->sp;
    uint64_t fp = visit->fp;
    uint64_t moved = register_value(visit, convention.moved_return);
    uint64_t top = arch->link ? moved : known_stack_word(visit, sp);
    uint64_t above_top = arch->link ? sp : sp + 8;
    uint64_t sender = register_value(visit, convention.sender);
    uint64_t whole = sp + visit->site->blob->frame_size;
    const struct java_caller guesses[] = {
        {top, above_top, fp, 0},
        {top, sender, fp, 0},
        {moved, sender, fp, 0},
        {moved, sp, fp, 0},
        {known_stack_word(visit, whole - 8), whole, known_stack_word(visit, whole - 16), 0},
        {fp < whole ? known_stack_word(visit, fp + 8) : 0, fp + 16, known_stack_word(visit, fp), 0},
        {known_stack_word(visit, sp + 8), sp + 16, fp, 0}, /* it has aligned the stack for a call */
        {known_stack_word(visit, sender), sender + 8, fp, 0},
    };
    for (size_t i = 0; i < PFL_COUNT(guesses); i++) {
        if (!is_likely(visit, guesses[i]))
            continue;
        pfl_chain_infer_from(visit->walk->chain, visit->walk->chain->count,
                             PFL_INFERENCE_MACHINE_CODE);
        return move_to(visit, guesses[i]);
    }

    /* The unwinder then starts again, and restores all the registers that it can. */
    return sender || visit->walk->keeps_registers ? give_up(visit) : PFL_STEP_BAD_RULE;
}

static enum pfl_step leave_by_rule(const struct visit *visit)
{
    struct pfl_rule rule = visit->site->rule;
    if (rule.kind != PFL_RULE_FROM_SP && rule.kind != PFL_RULE_FROM_FP)
        return guess_caller(visit);
    struct java_caller caller = caller_by_rule(visit, rule);
    if (!is_possible(visit, caller))
        return visit->walk->frame.interrupted || rule.from_code ? guess_caller(visit)
                                                                : give_up(visit);
    if (rule.from_code)
        pfl_chain_infer_from(visit->walk->chain, visit->walk->chain->count,
                             PFL_INFERENCE_MACHINE_CODE);
    return move_to(visit, caller);
}

/* The frame's slot has the bytecode only as of its last call. False if the method is unknown. */
static bool add_interpreted_method(const struct visit *visit)
{
    struct pfl_hotspot_convention convention = pfl_hotspot_convention_of(visit->vm);
    const struct pfl_hotspot_phase *phase = &visit->site->phase;
    uint64_t slot = visit->fp + (uint64_t)PFL_HOTSPOT_METHOD_SLOT;
    bool is_entering = phase->state != PFL_FRAME_WHOLE ||
                       (phase->codelet == PFL_CODELET_ENTRY && slot < visit->sp);
    struct pfl_hotspot_method *method =
        pfl_hotspot_method_at(visit->vm, is_entering ? register_value(visit, convention.method)
                                                     : stack_word(visit, slot));
    if (!method)
        return false;

    uint64_t bytecode = register_value(visit, convention.bytecode) - method->code;
    if (bytecode >= method->code_size)
        bytecode = stack_word(visit, visit->fp + (uint64_t)convention.bytecode_slot) - method->code;
    if (phase->codelet == PFL_CODELET_ENTRY || !method->code_size)
        bytecode = 0;
    if (bytecode > method->code_size)
        return false;
    uint64_t word;
    if (!is_entering && !pfl_memory_read_copy(visit->walk->frame.memory, slot, &word))
        edit(visit, PFL_EDIT_INFER, PFL_INFERENCE_LIVE_STACK);
    add_frames(visit, (uint64_t[]){pfl_hotspot_method_frame(visit->vm, method, bytecode)}, 1);
    return true;
}

static struct java_caller caller_of_interpreter(const struct visit *visit)
{
    const struct pfl_hotspot_phase *phase = &visit->site->phase;
    struct java_caller caller = {.sp = register_value(visit, phase->sender), .fp = visit->fp};
    if (phase->state == PFL_FRAME_WHOLE || phase->state == PFL_FRAME_BEGUN) {
        caller.return_slot = visit->fp + 8;
        caller.fp = stack_word(visit, visit->fp);
    } else if (phase->is_return_on_stack) {
        caller.return_slot = visit->sp + (uint64_t)phase->return_offset;
    }
    if (phase->state == PFL_FRAME_WHOLE)
        caller.sp = stack_word(visit, visit->fp + (uint64_t)PFL_HOTSPOT_SENDER_SLOT);
    if (phase->is_fp_on_stack)
        caller.fp = stack_word(visit, visit->sp);
    caller.pc = caller.return_slot ? stack_word(visit, caller.return_slot)
                                   : register_value(visit, phase->return_register);
    return caller;
}

static enum pfl_step visit_interpreter(const struct visit *visit)
{
    const struct pfl_hotspot_site *site = visit->site;
    bool has_method =
        site->phase.codelet != PFL_CODELET_INTRINSIC && site->phase.state != PFL_FRAME_RELEASED;
    if (!has_method || !add_interpreted_method(visit)) {
        add_frames(visit, site->frames, site->count);
        if (has_method)
            return give_up(visit);
    }
    if (site->phase.codelet == PFL_CODELET_INTRINSIC)
        return guess_caller(visit);
    struct java_caller caller = caller_of_interpreter(visit);
    if (is_possible(visit, caller))
        return move_to(visit, caller);
    return caller.sp || visit->walk->keeps_registers ? give_up(visit) : PFL_STEP_BAD_RULE;
}

/* The frame of a method that was thrown away returns to a handler, and keeps its real address. */
static const struct pfl_hotspot_site *site_before_deoptimisation(const struct visit *visit)
{
    const struct pfl_hotspot_blob *blob = visit->site->blob;
    uint64_t slot =
        visit->sp + pfl_hotspot_field(blob->bytes, visit->vm->layout.nmethod.original_pc);
    const struct pfl_hotspot_site *site =
        pfl_hotspot_site_at(visit->vm, without_signature(visit, stack_word(visit, slot)), false);
    return site && site->blob == blob ? site : visit->site;
}

enum pfl_step pfl_hotspot_visit(struct pfl_hotspot *vm, struct pfl_walker *walk)
{
    const struct pfl_frame *frame = &walk->frame;
    uint64_t pc = frame->registers.values[frame->arch->pc];
    if (!pfl_hotspot_heap_at(vm, pc))
        return PFL_STEP_NO_RULE;
    struct visit visit = {vm, walk, pfl_hotspot_site_at(vm, pc, frame->interrupted),
                          frame->registers.values[frame->arch->sp], 0};
    visit.fp = register_value(&visit, frame->arch->fp);
    frame->memory->failure = PERFLET_TRUNCATION_NONE;
    if (!visit.site)
        return give_up(&visit);
    if (visit.site->blob->kind == PFL_BLOB_INTERPRETER)
        return visit_interpreter(&visit);

    const struct pfl_hotspot_site *named =
        visit.site->is_deoptimised ? site_before_deoptimisation(&visit) : visit.site;
    add_frames(&visit, named->frames, named->count);
    vm->has_approximate_frames |= named->is_approximate;
    return leave_by_rule(&visit);
}
