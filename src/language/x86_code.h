/* For readers that follow the x86-64 instructions which their runtime has generated. */
#ifndef PFL_LANGUAGE_X86_CODE_H
#define PFL_LANGUAGE_X86_CODE_H

#include "arch/arch.h"
#include "arch/x86_decode.h"

static inline bool pfl_x86_code_decode(struct pfl_code code,
                                       struct pfl_x86_instruction *instruction)
{
    return pfl_x86_decode(pfl_cursor_over(code.at, (size_t)(code.end - code.at)), true,
                          instruction);
}

/* The DWARF number of a register that an instruction names. */
static inline unsigned pfl_x86_code_register(unsigned encoded)
{
    static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5};
    return encoded < sizeof numbers ? numbers[encoded] : encoded;
}

#endif
