/* The running kernel's symbols. */
#ifndef PFL_SYMBOL_KALLSYMS_H
#define PFL_SYMBOL_KALLSYMS_H

#include "base/buffer.h"
#include "symbol/symbols.h"

/*
 * Adds the functions in `text`, which has the form of /proc/kallsyms. The names stay in it, and it
 * is cut up for that. Returns 0 or -ENOMEM.
 */
int pfl_kallsyms_parse(char *text, struct pfl_symbols *symbols);

/* Where the kernel's code begins, which differs from boot to boot. 0 if that is hidden. */
uint64_t pfl_kallsyms_text_address(void);

#endif
