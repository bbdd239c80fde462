/* What differs between processors. It is chosen at run time, by what was recorded. */
#ifndef PFL_ARCH_ARCH_H
#define PFL_ARCH_ARCH_H

#include "base/cursor.h"

enum {
    PFL_REGISTERS = 32, /* DWARF registers that unwinding follows; higher ones never matter */
};

/* Machine code around one instruction. `at` may equal `end`. */
struct pfl_code {
    const uint8_t *begin, *at, *end;
    uint64_t address; /* of `at` */
};

/* What an instruction may be. Instructions are read backwards too, so both can hold at once. */
struct pfl_transfer {
    bool direct, indirect;
    uint64_t target; /* of a direct one */
};

/* What an instruction does to the flow of control and to the stack. */
struct pfl_effect {
    enum pfl_effect_kind {
        PFL_GOES_ON,
        PFL_PADS,  /* does nothing, like the filling between functions */
        PFL_STOPS, /* traps, or goes where one cannot follow */
        PFL_CALLS,
        PFL_RETURNS,
        PFL_JUMPS,           /* by `amount`, from its end */
        PFL_BRANCHES,        /* likewise, or not at all */
        PFL_ADDS_TO_SP,      /* sp += amount */
        PFL_SETS_SP_FROM_FP, /* sp = fp + amount */
        PFL_SETS_FP_FROM_SP, /* fp = sp + amount */
        PFL_LOADS_FP,        /* fp = [sp + amount] */
        PFL_POPS_FP,         /* fp = [sp], then sp += amount */
        PFL_LEAVES_FRAME,    /* sp = fp, then as PFL_POPS_FP */
        PFL_LOSES_SP,        /* changes it in any other way */
    } kind;
    unsigned length;
    int64_t amount;
};

struct pfl_arch {
    unsigned word_size;
    uint64_t sample_registers;   /* the perf registers that unwinding needs */
    const int8_t *dwarf_number;  /* for each of those; -1 for the others below the highest */
    unsigned sp, fp, pc, result; /* DWARF numbers */

    /* The call that would return to `code`. */
    struct pfl_transfer (*call_before)(struct pfl_code code);
    /* The jump that starts at `code`. */
    struct pfl_transfer (*jump_at)(struct pfl_code code);
    /* The length of the system call instruction that ends at `code`, or 0. */
    unsigned (*system_call_before)(struct pfl_code code);
    /* Words pushed above the return address at `code`, which is in a PLT. */
    unsigned (*plt_depth)(struct pfl_code code);
    /* The GOT slot through which the PLT stub at `code` jumps, or 0. */
    uint64_t (*plt_slot)(struct pfl_code code);
    struct pfl_effect (*effect_at)(struct pfl_code code);
};

extern const struct pfl_arch pfl_arch_x86_64;

/* By ELF machine, or by `uname -m` and PERF_SAMPLE_REGS_ABI_*. NULL if it cannot be unwound. */
const struct pfl_arch *pfl_arch_of_elf(unsigned machine, unsigned word_size);
const struct pfl_arch *pfl_arch_of_machine(const char *machine, uint64_t abi);

#endif
