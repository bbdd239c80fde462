#ifndef PFL_UNWIND_REGISTERS_H
#define PFL_UNWIND_REGISTERS_H

#include "arch/arch.h"

/* The registers of one frame, by their DWARF numbers. */
struct pfl_registers {
    uint64_t values[PFL_REGISTERS];
    uint64_t known; /* a bit for each */
};

static inline uint64_t pfl_register_bit(unsigned number)
{
    return UINT64_C(1) << number;
}

static inline bool pfl_registers_get(const struct pfl_registers *registers, uint64_t number,
                                     uint64_t *value)
{
    if (number >= PFL_REGISTERS || !(registers->known >> number & 1))
        return false;
    *value = registers->values[number];
    return true;
}

static inline void pfl_registers_set(struct pfl_registers *registers, unsigned number,
                                     uint64_t value)
{
    registers->values[number] = value;
    registers->known |= pfl_register_bit(number);
}

#endif
