/* Runs an entry's call frame instructions, to learn where a function keeps its caller's state. */
#ifndef PFL_UNWIND_CFI_H
#define PFL_UNWIND_CFI_H

#include "binary/fde_index.h"

enum pfl_where {
    PFL_SAME,          /* the register still holds the caller's value */
    PFL_UNDEFINED,     /* the value is lost */
    PFL_AT_OFFSET,     /* saved at CFA + value */
    PFL_IS_OFFSET,     /* equal to CFA + value */
    PFL_IN_REGISTER,   /* in register `value` */
    PFL_AT_EXPRESSION, /* saved at the address that the `value` bytes of `expression` compute */
    PFL_IS_EXPRESSION, /* equal to what they compute */
};

struct pfl_register_rule {
    enum pfl_where where;
    int32_t value;
    const uint8_t *expression;
};

/* The rules at one address. The CFA is the stack pointer that the caller had. */
struct pfl_row {
    struct pfl_register_rule cfa; /* PFL_IS_OFFSET from `cfa_register`, or PFL_IS_EXPRESSION */
    unsigned cfa_register;
    unsigned return_column;
    /* The function has saved the result register, as only one that lands exceptions needs to. */
    bool has_saved_result;
    struct pfl_register_rule registers[PFL_REGISTERS];
};

/* False if the instructions are malformed or unknown. */
bool pfl_cfi_row(const struct pfl_fde *fde, uint64_t address, struct pfl_row *row);

#endif
