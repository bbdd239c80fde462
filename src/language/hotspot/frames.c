#include "language/hotspot/frames.h"

#include "language/hotspot/method.h"
#include "language/hotspot/site.h"

enum {
    LARGEST_FRAME = 1 << 20,
};

struct visit {
    struct pfl_hotspot *vm;
    struct pfl_walker *walk;
    const struct pfl_hotspot_site *site;
    uint64_t sp, fp; /* the latter is 0 if it is not known */
};

/* The values that a link leads to; 0 where they are not known. */
struct java_caller {
    uint64_t pc, sp, fp;
    uint64_t return_slot;
    const struct pfl_hotspot_site *site; /* NULL for native code */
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

static void infer_if_late(const struct visit *visit, const struct pfl_hotspot_lifetime *lifetime)
{
    if (pfl_hotspot_lifetime_is_late(lifetime, visit->vm->time))
        edit(visit, PFL_EDIT_INFER, PFL_INFERENCE_MOVED_CODE);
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

static uint64_t address_of(const struct visit *visit, struct pfl_hotspot_value value)
{
    uint64_t base = register_value(visit, value.base);
    return base ? base + (uint64_t)value.offset : 0;
}

static uint64_t value_of(const struct visit *visit, struct pfl_hotspot_value value)
{
    uint64_t address = address_of(visit, value);
    return value.is_stored ? stack_word(visit, address) : address;
}

/* False if what the link leads to cannot be a caller. */
static bool follow(const struct visit *visit, struct pfl_hotspot_link link,
                   struct java_caller *caller)
{
    caller->pc = value_of(visit, link.pc);
    caller->sp = value_of(visit, link.sp);
    caller->fp = value_of(visit, link.fp);
    caller->return_slot = link.pc.is_stored ? address_of(visit, link.pc) : 0;
    uint64_t pc = without_signature(visit, caller->pc);
    bool is_generated = pfl_hotspot_heap_at(visit->vm, pc);
    caller->site = is_generated ? pfl_hotspot_site_at(visit->vm, pc, false) : NULL;
    if (is_generated ? !caller->site || !caller->site->is_returned_to
                     : !is_native_return_address(visit, pc))
        return false;

    /* Below the stub that deoptimises, the new frames are still blank. */
    const struct pfl_hotspot_site *site = caller->site;
    if (site && site->phase.codelet == PFL_CODELET_RESUME &&
        visit->site->blob->kind == PFL_BLOB_STUB)
        return false;
    /* A caller that hangs from its frame pointer needs only a lower bound for its stack pointer. */
    if (site && site->link.pc.base == visit->vm->arch->fp)
        caller->sp = caller->return_slot ? caller->return_slot + 8 : visit->sp;
    return caller->sp - visit->sp < LARGEST_FRAME;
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

/* Stale return addresses lie all over a stack, so a guess must also explain the next frame. */
static bool is_likely(const struct visit *visit, struct java_caller caller)
{
    const struct pfl_hotspot_value *next = caller.site ? &caller.site->link.pc : NULL;
    uint64_t pc;
    if (!next || !next->is_stored ||
        !pfl_memory_peek(visit->walk->frame.memory,
                         (next->base == visit->vm->arch->fp ? caller.fp : caller.sp) +
                             (uint64_t)next->offset,
                         &pc))
        return false;
    pc = without_signature(visit, pc);
    const struct pfl_hotspot_site *site =
        pfl_hotspot_heap_at(visit->vm, pc) ? pfl_hotspot_site_at(visit->vm, pc, false) : NULL;
    return site ? site->is_returned_to : caller.pc == visit->vm->call_stub_return;
}

/* For code that leaves by a jump, as when it throws. True if just one of its usual shapes fits. */
static bool guess_caller(const struct visit *visit, struct java_caller *caller)
{
    const struct pfl_arch *arch = visit->vm->arch;
    int32_t size = (int32_t)visit->site->blob->frame_size;
    struct pfl_hotspot_link shapes[3] = {pfl_hotspot_link_at_entry(arch)};
    size_t count = 1;
    if (visit->site->phase.codelet == PFL_CODELET_INTRINSIC) {
        shapes[0].sp = pfl_hotspot_in_register(pfl_hotspot_convention_of(visit->vm).sender, 0);
    } else if (!size && !arch->link) { /* it has aligned the stack for a call */
        shapes[count++] =
            (struct pfl_hotspot_link){pfl_hotspot_stored_at(arch->sp, 8),
                                      pfl_hotspot_in_register(arch->sp, 16), shapes[0].fp};
    } else if (size) {
        shapes[count++] = pfl_hotspot_link_below(arch->sp, size);
        if (visit->fp - visit->sp < (uint64_t)size - 16)
            shapes[count++] = pfl_hotspot_link_below(arch->fp, 16);
    }

    size_t fitting = 0;
    for (size_t i = 0; i < count; i++) {
        struct java_caller guess;
        if (follow(visit, shapes[i], &guess) && is_likely(visit, guess) && !fitting++)
            *caller = guess;
    }
    return fitting == 1;
}

static enum pfl_step leave(const struct visit *visit)
{
    const struct pfl_hotspot_site *site = visit->site;
    struct pfl_hotspot_link link = site->link;
    if (site->is_in_prologue && visit->fp == address_of(visit, link.sp) - 16)
        link.fp = pfl_hotspot_stored_at(visit->vm->arch->fp, 0);
    struct java_caller caller;
    bool is_found = site->trust && follow(visit, link, &caller);
    if (is_found && site->trust == PFL_LINK_IS_EXACT)
        return move_to(visit, caller);
    if (is_found || (site->trust != PFL_LINK_IS_EXACT && guess_caller(visit, &caller))) {
        pfl_chain_infer_from(visit->walk->chain, visit->walk->chain->count,
                             PFL_INFERENCE_MACHINE_CODE);
        return move_to(visit, caller);
    }

    /* The unwinder then starts again, and restores all the registers that it can. */
    bool lacks_register = !register_value(visit, link.sp.base) && !visit->walk->keeps_registers;
    return lacks_register ? PFL_STEP_BAD_RULE : give_up(visit);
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
    infer_if_late(visit, &method->lifetime);
    uint64_t word;
    if (!is_entering && !pfl_memory_read_copy(visit->walk->frame.memory, slot, &word))
        edit(visit, PFL_EDIT_INFER, PFL_INFERENCE_LIVE_STACK);
    add_frames(visit, (uint64_t[]){pfl_hotspot_method_frame(visit->vm, method, bytecode)}, 1);
    return true;
}

static enum pfl_step visit_interpreter(const struct visit *visit)
{
    const struct pfl_hotspot_site *site = visit->site;
    bool has_method =
        site->phase.codelet != PFL_CODELET_INTRINSIC && site->phase.state != PFL_FRAME_RELEASED;
    if (has_method && add_interpreted_method(visit))
        return leave(visit);
    add_frames(visit, site->frames, site->count);
    return has_method ? give_up(visit) : leave(visit);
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
    if (visit.site->blob->kind == PFL_BLOB_METHOD)
        infer_if_late(&visit, &visit.site->blob->lifetime);
    add_frames(&visit, named->frames, named->count);
    vm->has_approximate_frames |= named->is_approximate;
    return leave(&visit);
}
