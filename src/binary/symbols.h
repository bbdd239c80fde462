/* Functions by address, from symbol tables. All zeros is an empty table. */
#ifndef PFL_BINARY_SYMBOLS_H
#define PFL_BINARY_SYMBOLS_H

#include "binary/fde_index.h"

struct pfl_symbol {
    uint64_t start, end;
    const char *name; /* as the table has it; it belongs to whatever was added */
    uint32_t file;    /* for a static one: its index + 1 in the table's `files`, or 0 */
    bool is_local : 1;
    bool is_alias : 1;     /* weak, or an indirect function: usually a second name for other code */
    bool is_static : 1;    /* local in the source, and not just made so by the linker */
    bool is_of_module : 1; /* in the kernel */
    bool is_sized : 1;     /* if not, `end` is only a bound */
};

struct pfl_symbols {
    PFL_VECTOR(struct pfl_symbol) list;
    PFL_VECTOR(const char *) files; /* the names of source files, without their folders */
};

/* Adds the functions in an image's .symtab and .dynsym. Returns 0 or -ENOMEM. */
int pfl_symbols_add_image(struct pfl_symbols *symbols, const struct pfl_image *image);

/* Likewise its variables, for a table of their own. */
int pfl_symbols_add_variables(struct pfl_symbols *symbols, const struct pfl_image *image);

/* Must follow the last addition. */
void pfl_symbols_sort(struct pfl_symbols *symbols);
void pfl_symbols_free(struct pfl_symbols *symbols);

/*
 * The best name of the function at `address`, or NULL. `frames` (may be NULL) shows where a symbol
 * without a size ends.
 */
const char *pfl_symbols_find(const struct pfl_symbols *symbols, const struct pfl_frames *frames,
                             uint64_t address);

/* Likewise, the whole symbol. */
const struct pfl_symbol *pfl_symbols_at(const struct pfl_symbols *symbols,
                                        const struct pfl_frames *frames, uint64_t address);

#endif
