/*
 * The DWARF sections of a file, and libdw's handle on them. libdw never sees the file itself. It
 * would inflate every section, cannot inflate zstd, would take a dwz file from any build, and
 * before version 0.191 cannot read a unit from a package (.dwp).
 */
#ifndef PFL_SYMBOL_DWARF_FILE_H
#define PFL_SYMBOL_DWARF_FILE_H

#include "base/notices.h"
#include "binary/image.h"
#include "symbol/lines.h"

#include <elfutils/libdw.h>

enum pfl_dwarf_section {
    PFL_DEBUG_INFO,
    PFL_DEBUG_ABBREV,
    PFL_DEBUG_STR,
    PFL_DEBUG_LINE_STR,
    PFL_DEBUG_STR_OFFSETS,
    PFL_DEBUG_ADDR,
    PFL_DEBUG_RANGES,
    PFL_DEBUG_RNGLISTS,
    PFL_DEBUG_LINE, /* is read on demand, and never by libdw */
    PFL_DEBUG_SECTIONS,
};

/* All zeros is a closed one. */
struct pfl_dwarf_file {
    const struct pfl_image *image;
    struct pfl_section_contents sections[PFL_DEBUG_SECTIONS];
    bool has_read_lines;
    void *headers; /* of the ELF file that is made up for libdw */
    Elf *elf;
    Dwarf *dwarf;
};

/*
 * Reads the sections whose names end in `suffix`, which is "" or ".dwo". The image must outlive the
 * file. False, with a notice, if one cannot be inflated.
 */
bool pfl_dwarf_file_read(struct pfl_dwarf_file *file, const struct pfl_image *image,
                         const char *suffix, struct pfl_notices *notices);

/* Opens libdw on `sections`, which the caller may have narrowed or added to. NULL if it refuses. */
Dwarf *pfl_dwarf_file_open(struct pfl_dwarf_file *file);
void pfl_dwarf_file_close(struct pfl_dwarf_file *file);

/*
 * The value of an attribute that is an offset into a section, or `fallback`. libdw gives that only
 * for sections that it has.
 */
uint64_t pfl_dwarf_file_offset(const struct pfl_dwarf_file *file, Dwarf_Die *die, unsigned name,
                               uint64_t fallback);

struct pfl_line_sections pfl_dwarf_file_lines(struct pfl_dwarf_file *file,
                                              struct pfl_notices *notices);

#endif
