/* DWARF expressions, as far as unwind tables use them. */
#ifndef PFL_UNWIND_EXPRESSION_H
#define PFL_UNWIND_EXPRESSION_H

#include "unwind/memory.h"
#include "unwind/registers.h"

/*
 * Runs `code` on a stack that holds `*initial`, or nothing for NULL. False if the code is
 * malformed, or needs a register or memory that is not known.
 */
bool pfl_expression_evaluate(struct pfl_cursor code, const struct pfl_registers *registers,
                             struct pfl_memory *memory, const uint64_t *initial, uint64_t *result);

#endif
