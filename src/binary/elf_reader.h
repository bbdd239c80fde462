/* Reads ELF's structures, of either word size and byte order, into their 64-bit native form. */
#ifndef PFL_BINARY_ELF_READER_H
#define PFL_BINARY_ELF_READER_H

#include "base/cursor.h"

#include <elf.h>

struct pfl_elf_form {
    bool is_wide;    /* ELFCLASS64 */
    bool is_swapped; /* in the other byte order than this machine's */
};

/* An unsigned number of up to 8 bytes. */
uint64_t pfl_elf_number(struct pfl_cursor *in, struct pfl_elf_form form, uint64_t size);

static inline uint64_t pfl_elf_word(struct pfl_cursor *in, struct pfl_elf_form form)
{
    return form.is_wide ? pfl_cursor_ordered_u64(in, form.is_swapped)
                        : pfl_cursor_ordered_u32(in, form.is_swapped);
}

/* False unless `file` begins with an ELF header. */
bool pfl_elf_header(struct pfl_cursor file, struct pfl_elf_form *form, Elf64_Ehdr *header);

/* These read the next entry of a table, and return false at its end. */
bool pfl_elf_segment(struct pfl_cursor *in, struct pfl_elf_form form, Elf64_Phdr *segment);
bool pfl_elf_section(struct pfl_cursor *in, struct pfl_elf_form form, Elf64_Shdr *section);
bool pfl_elf_convert_symbol(struct pfl_cursor *in, struct pfl_elf_form form, Elf64_Sym *symbol);
bool pfl_elf_relocation(struct pfl_cursor *in, struct pfl_elf_form form, bool has_addend,
                        Elf64_Rela *relocation);

/* Likewise. Symbols are many, and most are already in the right form. */
static inline bool pfl_elf_symbol(struct pfl_cursor *in, struct pfl_elf_form form,
                                  Elf64_Sym *symbol)
{
    if (!form.is_wide || form.is_swapped)
        return pfl_elf_convert_symbol(in, form, symbol);
    pfl_cursor_copy(in, symbol, sizeof *symbol);
    return !in->failed;
}

/* The table of program headers, or as much of it as `file` holds. */
struct pfl_cursor pfl_elf_segments(struct pfl_cursor file, struct pfl_elf_form form,
                                   const Elf64_Ehdr *header);

#endif
