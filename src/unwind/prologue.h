/*
 * Derives an unwind rule from a function's prologue. This is for functions without an unwind table
 * that never return, such as the C library's caller of main.
 */
#ifndef PFL_UNWIND_PROLOGUE_H
#define PFL_UNWIND_PROLOGUE_H

#include "binary/image.h"
#include "unwind/rule.h"

/* `address` is a return address, or inside the body. The function starts no lower than `lowest`. */
struct pfl_rule pfl_prologue_rule(const struct pfl_image *image, uint64_t lowest, uint64_t address);

/* The rule at `address` in straight-line code that begins at `start` or after the last jump. */
struct pfl_rule pfl_prologue_rule_within(const struct pfl_image *image, uint64_t start,
                                         uint64_t address);

/* The least distance from the stack pointer to the CFA at the function's first call. */
uint64_t pfl_prologue_frame_size(const struct pfl_image *image, uint64_t start, uint64_t end);

#endif
