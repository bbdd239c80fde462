/* Names the addresses of an ELF file, from its symbols, its DWARF and its debug files. */
#ifndef PFL_SYMBOL_ELF_NAMES_H
#define PFL_SYMBOL_ELF_NAMES_H

#include "symbol/source.h"

struct pfl_elf_names;

/* All that this points to must outlive the names. */
struct pfl_elf_names_options {
    const struct pfl_image *image;
    const struct pfl_frames *frames; /* shows where symbols without a size end; may be NULL */
    struct pfl_debug_search search;
    struct pfl_pool *pool; /* receives the strings of frames */
    struct pfl_notices *notices;
    bool skips_lines, skips_inlined;
};

/* Returns 0 or -ENOMEM. What cannot be read is told in the notices. */
int pfl_elf_names_open(const struct pfl_elf_names_options *options, struct pfl_elf_names **names);
void pfl_elf_names_close(struct pfl_elf_names *names);

/* As pfl_image_is_intact(), for the debug files. */
bool pfl_elf_names_is_intact(const struct pfl_elf_names *names);

/*
 * Appends the frames at `address`, innermost first, and at least one. The outermost has no
 * `function` if nothing names it. Returns 0 or -ENOMEM.
 */
int pfl_elf_names_find(struct pfl_elf_names *names, uint64_t address, pfl_frame_list *frames);

/*
 * If `address` is the last byte of a direct call to folded code, and DWARF says which of its
 * functions is called, stores that function and returns 1. Its `function_offset` is then the file
 * offset of the code. Otherwise returns 0, or -ENOMEM.
 */
int pfl_elf_names_callee(struct pfl_elf_names *names, uint64_t address,
                         struct perflet_frame *callee);

/* Appends the variable at `address` as a frame, if there is one. Returns 0 or -ENOMEM. */
int pfl_elf_names_variable(struct pfl_elf_names *names, uint64_t address, pfl_frame_list *frames);

/* NULL without DWARF, and perhaps with options that skip both lines and inlined calls. */
struct pfl_source *pfl_elf_names_source(const struct pfl_elf_names *names);

#endif
