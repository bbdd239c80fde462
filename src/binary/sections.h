/* The contents of sections, inflated where they are compressed. */
#ifndef PFL_BINARY_SECTIONS_H
#define PFL_BINARY_SECTIONS_H

#include "binary/image.h"

/*
 * Gives the bytes of a section, which last as long as the image; libelf gives the same from then
 * on. Fails with -EOPNOTSUPP for an unknown compression, -EFBIG past the limit on its size,
 * -EBADMSG or -ENOMEM.
 */
int pfl_section_bytes(const struct pfl_image *image, Elf_Scn *section, struct pfl_cursor *bytes);

/* Likewise by name. The cursor is empty if there is no such section or it cannot be had. */
struct pfl_cursor pfl_section_named(const struct pfl_image *image, const char *name);

/* -EFBIG if a .zdebug section, which libdw inflates by itself, is past that limit; else 0. */
int pfl_section_check_old_form(Elf_Scn *section);

/* Says, in `text`, what a failure of pfl_section_bytes() means. */
const char *pfl_section_explain(Elf_Scn *section, int result, char text[static 96]);

/* The ELF file that MiniDebugInfo packs into .gnu_debugdata. -ENOENT if there is none. */
int pfl_section_open_mini_debug(const struct pfl_image *image, struct pfl_image **inner);

#endif
