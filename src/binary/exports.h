/* Finds a symbol of an image by its name: a function or data, if it is defined there. */
#ifndef PFL_BINARY_EXPORTS_H
#define PFL_BINARY_EXPORTS_H

#include "binary/image.h"

/* Among the dynamic symbols. It is quick, so it may be tried on every binary. */
bool pfl_image_find_export(const struct pfl_image *image, const char *name, Elf64_Sym *symbol);

/* Among those, and then by a search of the whole .symtab. */
bool pfl_image_find_symbol(const struct pfl_image *image, const char *name, Elf64_Sym *symbol);

#endif
