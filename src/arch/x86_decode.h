/* Splits x86 instructions into their parts, without knowing what most of them do. */
#ifndef PFL_ARCH_X86_DECODE_H
#define PFL_ARCH_X86_DECODE_H

#include "base/cursor.h"

enum {
    PFL_X86_ESCAPED = 0x100, /* added to an opcode that follows 0f */
    PFL_X86_VECTOR = 0x200,  /* stands for all longer opcodes, which never move the stack */
    PFL_X86_NO_BASE = 16,    /* an address with an index, or relative to rip, or absolute */
};

struct pfl_x86_instruction {
    unsigned length;
    unsigned opcode;
    bool wide;      /* REX.W */
    bool in_memory; /* `rm` is the base of an address, not the operand itself */
    unsigned reg;   /* a register, or the rest of the opcode */
    unsigned rm;    /* also for an opcode that holds a register in its low bits */
    int64_t displacement, immediate;
};

/* False if the bytes end early or are no instruction. */
bool pfl_x86_decode(struct pfl_cursor code, bool is_64_bit,
                    struct pfl_x86_instruction *instruction);

#endif
