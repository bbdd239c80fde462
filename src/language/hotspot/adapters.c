#include "language/hotspot/adapters.h"

#include "language/x86_code.h"

enum {
    MOST_INSTRUCTIONS = 1024,
    RAX = 0, /* as instructions number them */
    RSP = 4,
    R13 = 13,
};

enum adapter_move {
    OTHER,
    TAKES_RETURN, /* off the top of the stack, into rax */
    PUTS_RETURN,
    SETS_SENDER,
    RESTORES_SP, /* from the sender's register, which the call that patches the caller borrows */
};

static enum adapter_move move_on_x86(struct pfl_code code)
{
    struct pfl_x86_instruction in;
    if (!pfl_x86_code_decode(code, &in))
        return OTHER;
    bool moves_top = in.reg == RAX && in.in_memory && in.rm == RSP && !in.displacement;
    if ((in.opcode == 0x58 && in.rm == RAX) || (in.opcode == 0x8b && moves_top))
        return TAKES_RETURN;
    if ((in.opcode == 0x50 && in.rm == RAX) || (in.opcode == 0x89 && moves_top))
        return PUTS_RETURN;
    bool copies = in.opcode == 0x8d || (in.opcode == 0x8b && !in.in_memory);
    if (copies && in.reg == R13 && in.rm == RSP)
        return SETS_SENDER;
    return copies && in.reg == RSP && in.rm == R13 ? RESTORES_SP : OTHER;
}

static struct pfl_hotspot_link link_on_x86(struct pfl_code code)
{
    const struct pfl_arch *arch = &pfl_arch_x86_64;
    struct pfl_hotspot_link link = pfl_hotspot_link_at_entry(arch);
    bool is_on_top = false;
    int puts = 0; /* a barrier saves and restores rax too */
    bool sets_sender = false;
    for (int i = 0; i < MOST_INSTRUCTIONS; i++) {
        struct pfl_effect effect = arch->effect_at(code);
        enum adapter_move move = move_on_x86(code);
        if (effect.flow == PFL_JUMPS_AWAY || effect.flow == PFL_STOPS)
            break;
        if (move == RESTORES_SP && !sets_sender)
            return (struct pfl_hotspot_link){pfl_hotspot_stored_at(R13, 0),
                                             pfl_hotspot_in_register(R13, 8), link.fp};
        sets_sender |= move == SETS_SENDER;
        puts += (move == PUTS_RETURN) - (move == TAKES_RETURN);
        is_on_top |= puts < 0;
        code = pfl_code_moved(code, effect.length);
    }
    if (!is_on_top && puts) {
        link.pc = pfl_hotspot_in_register(RAX, 0);
        link.sp.offset = 0;
    }
    link.sp = sets_sender ? link.sp : pfl_hotspot_in_register(R13, 0);
    return link;
}

/* Here the call that patches the caller has an ordinary frame. */
static struct pfl_hotspot_link link_on_arm64(struct pfl_code code, unsigned sender)
{
    const struct pfl_arch *arch = &pfl_arch_arm64;
    struct pfl_hotspot_link link = pfl_hotspot_link_at_entry(arch);
    for (int i = 0; i < MOST_INSTRUCTIONS; i++, code = pfl_code_moved(code, 4)) {
        struct pfl_effect effect = arch->effect_at(code);
        uint32_t word;
        pfl_code_number(code, 4, &word);
        if (effect.link.kind == PFL_SAVED || word == (0x910003e0 | sender)) /* mov SENDER, sp */
            return link;
        if (effect.fp_from_sp || effect.sp_from_fp || effect.link.kind == PFL_LOADED)
            return pfl_hotspot_link_below(effect.sp_from_fp ? arch->fp : arch->sp, 16);
        if (effect.flow == PFL_STOPS)
            break;
        /* A far jump to the runtime is for the cases that a branch has just skipped. */
        if (effect.flow == PFL_JUMPS_AWAY && pfl_code_number(pfl_code_moved(code, -8), 4, &word) &&
            (word & 0x9f000000) != 0x90000000) /* adrp */
            break;
    }
    link.sp = pfl_hotspot_in_register(sender, 0);
    return link;
}

struct pfl_hotspot_link pfl_hotspot_adapter_link(const struct pfl_hotspot *vm, struct pfl_code code)
{
    return vm->arch == &pfl_arch_x86_64 ? link_on_x86(code)
                                        : link_on_arm64(code, pfl_hotspot_convention_of(vm).sender);
}
