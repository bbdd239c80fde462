/*
 * Split DWARF. The binary keeps a skeleton of each unit, with its lines and addresses. The
 * functions are in a .dwo file for each unit, or in one package (.dwp) of them all.
 */
#ifndef PFL_SYMBOL_SPLIT_DWARF_H
#define PFL_SYMBOL_SPLIT_DWARF_H

#include "binary/debug_file.h"
#include "symbol/dwarf_file.h"

/* The caller sets the first three fields, and leaves the rest zero. */
struct pfl_split_dwarf {
    const struct pfl_dwarf_file *skeletons;
    const struct pfl_debug_search *search;
    struct pfl_notices *notices;
    bool has_sought_package, has_reported;
    struct pfl_image *package_image;
    struct pfl_dwarf_file package;
    struct pfl_split_unit *units; /* those that are open */
};

struct pfl_split_unit {
    Dwarf_Die die;
    struct pfl_dwarf_file file;
    struct pfl_image *image;  /* of its .dwo file, or NULL */
    struct pfl_cursor ranges; /* its part of .debug_ranges, before DWARF 5 */
    uint64_t id, base_address;
    Dwarf_Half version;
    uint8_t address_size, offset_size;
    struct pfl_split_unit *next;
};

/* NULL if `skeleton` is a whole unit, and with a notice if its other half is not found. */
struct pfl_split_unit *pfl_split_dwarf_open_unit(struct pfl_split_dwarf *split,
                                                 Dwarf_Die *skeleton);
bool pfl_split_dwarf_is_intact(const struct pfl_split_dwarf *split);
void pfl_split_dwarf_close(struct pfl_split_dwarf *split);

/* dwarf_ranges() for a DIE of the unit. libdw does not know the skeleton, which lists refer to. */
ptrdiff_t pfl_split_unit_ranges(const struct pfl_split_unit *unit, Dwarf_Die *die, ptrdiff_t at,
                                Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end);

#endif
