/* MiniDebugInfo: an ELF file with a symbol table, compressed by xz into .gnu_debugdata. */
#ifndef PFL_SYMBOL_MINI_DEBUG_H
#define PFL_SYMBOL_MINI_DEBUG_H

#include "binary/image.h"

/* Fails as pfl_section_read() does, and with -ENOENT if the image has none. */
int pfl_mini_debug_open(const struct pfl_image *image, struct pfl_image **inner);

#endif
