/*
 * Where an instruction is in the source, as LLVM's sample profiles say it: by linkage names, lines
 * that count from the start of their function, and discriminators. Failures are -ENOMEM.
 */
#ifndef PFL_SYMBOL_POSITIONS_H
#define PFL_SYMBOL_POSITIONS_H

#include "binary/binary.h"

struct pfl_source_position {
    const char *function; /* lasts as long as the positions */
    uint32_t line, discriminator;
};

/* The instructions from an address to the end of its row in the line table. */
struct pfl_code_row {
    uint64_t end;
    uint64_t function_start, function_end; /* of this piece of the outermost function */
    uint32_t copies; /* runs of the source that one run of them stands for, as in a vector loop */
    bool has_line;   /* if not, the line of the innermost position means nothing */
    PFL_VECTOR(struct pfl_source_position) positions; /* innermost first */
};

struct pfl_positions;

/* The binary has an image. Stores NULL if it has no DWARF. */
int pfl_positions_open(struct pfl_binary *binary, struct pfl_notices *notices,
                       struct pfl_positions **positions);
void pfl_positions_close(struct pfl_positions *positions);

/* Stores the row at one of the file's own addresses, which lasts until the next call; or NULL. */
int pfl_positions_find(struct pfl_positions *positions, uint64_t address,
                       const struct pfl_code_row **row);

/* Whether any row that was found had a discriminator from LLVM. */
bool pfl_positions_saw_discriminators(const struct pfl_positions *positions);

#endif
