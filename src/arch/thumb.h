/* Thumb, the compact one of 32-bit ARM's two instruction sets, and what both share. */
#ifndef PFL_ARCH_THUMB_H
#define PFL_ARCH_THUMB_H

#include "arch/arch.h"

enum {
    PFL_ARM_SP = 13,
    PFL_ARM_LR = 14,
    PFL_ARM_PC = 15,
};

#define PFL_ARM_REGISTER_NUMBERS .sp = PFL_ARM_SP, .fp = 7, .pc = PFL_ARM_PC, .link = PFL_ARM_LR

struct pfl_effect pfl_thumb_effect_at(struct pfl_code code);

/* Of pushing or popping the registers whose bits are set. */
struct pfl_effect pfl_arm_effect_of_list(unsigned list, bool pops);

/* Of loading or storing one register at the stack pointer, which `sp_change` moves. */
struct pfl_effect pfl_arm_effect_of_transfer(unsigned number, bool loads, int64_t offset,
                                             int64_t sp_change);

#endif
