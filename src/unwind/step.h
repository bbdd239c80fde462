/* From one frame to its caller. */
#ifndef PFL_UNWIND_STEP_H
#define PFL_UNWIND_STEP_H

#include "unwind/code_site.h"
#include "unwind/memory.h"
#include "unwind/registers.h"
#include "unwind/rule.h"

struct pfl_frame {
    const struct pfl_arch *arch;
    struct pfl_memory *memory;
    struct pfl_registers registers;
    struct pfl_code_site site; /* the instruction that the frame is in */
    bool interrupted;          /* its pc is an exact instruction, not a return address */
    uint64_t return_slot;      /* where the last step found the pc, or 0 */
    bool has_vague_sp;         /* sp is only a lower bound, after a step by frame pointer */
};

/* The frame that the last step left. */
struct pfl_callee {
    struct pfl_code_site site;
    struct pfl_rule rule;
    uint64_t sp;
    bool interrupted;
};

enum pfl_step {
    PFL_STEP_DONE,
    PFL_STEP_AT_ROOT,
    PFL_STEP_NO_RULE,
    PFL_STEP_BAD_RULE,  /* malformed, or in need of a register that is not known */
    PFL_STEP_NO_MEMORY, /* the memory's `failure` says why */
};

/*
 * The copy begins at the stack pointer, but a table goes on naming the slot of a register that an
 * epilogue has popped. Such a register has its caller's value already. If the CFA is below the
 * stack pointer too, the function has moved to another stack instead.
 */
static inline bool pfl_frame_has_popped(const struct pfl_frame *frame, uint64_t cfa, uint64_t slot)
{
    uint64_t sp = frame->registers.values[frame->arch->sp];
    return frame->interrupted && slot < sp && cfa >= sp;
}

/* Forgets all but sp, fp and pc, which are those that a PFL_RULE_FROM_* rule restores. */
static inline void pfl_frame_keep_compact_registers(struct pfl_frame *frame)
{
    const struct pfl_arch *arch = frame->arch;
    frame->registers.known &=
        pfl_register_bit(arch->sp) | pfl_register_bit(arch->fp) | pfl_register_bit(arch->pc);
}

/* Applies a PFL_RULE_FROM_* rule. */
static inline enum pfl_step pfl_step_compact(struct pfl_frame *frame, struct pfl_rule rule)
{
    const struct pfl_arch *arch = frame->arch;
    struct pfl_registers *registers = &frame->registers;
    uint64_t cfa;
    if (!pfl_registers_get(registers, rule.kind == PFL_RULE_FROM_SP ? arch->sp : arch->fp, &cfa))
        return PFL_STEP_BAD_RULE;
    cfa += rule.cfa_offset;

    frame->return_slot = cfa + (uint64_t)rule.return_offset;
    if (PFL_UNLIKELY(arch->link && (!rule.return_offset ||
                                    pfl_frame_has_popped(frame, cfa, frame->return_slot)))) {
        frame->return_slot = 0;
        if (!pfl_registers_get(registers, arch->link, &registers->values[arch->pc]))
            return PFL_STEP_BAD_RULE;
    } else if (!pfl_memory_read(frame->memory, frame->return_slot, &registers->values[arch->pc])) {
        return PFL_STEP_NO_MEMORY;
    }
    uint64_t fp_slot = cfa + (uint64_t)rule.fp_offset;
    if (rule.fp_offset && !pfl_frame_has_popped(frame, cfa, fp_slot)) {
        if (!pfl_memory_read(frame->memory, fp_slot, &registers->values[arch->fp]))
            return PFL_STEP_NO_MEMORY;
        registers->known |= pfl_register_bit(arch->fp);
    }
    registers->values[arch->sp] = cfa;
    pfl_frame_keep_compact_registers(frame);
    return PFL_STEP_DONE;
}

/* Evaluates the table's whole row, and restores every register that it can. */
enum pfl_step pfl_step_general(struct pfl_frame *frame);

enum pfl_step pfl_step_after_clone(struct pfl_frame *frame);

/* The usual step for JIT code, and for other code the last resort, which skips a caller if the
 * function keeps no frame pointer. */
enum pfl_step pfl_step_by_frame_pointer(struct pfl_frame *frame);

#endif
