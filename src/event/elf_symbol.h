/* Just enough of ELF to place a uprobe by name, since libperflet needs only libc. */
#ifndef PFL_EVENT_ELF_SYMBOL_H
#define PFL_EVENT_ELF_SYMBOL_H

#include <perflet/base.h>

/* Stores where a function starts in a file of this machine's word size. */
int pfl_elf_symbol_offset(const char *path, const char *name, uint64_t *offset,
                          struct perflet_error *error);

#endif
