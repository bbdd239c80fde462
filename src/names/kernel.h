#ifndef PFL_NAMES_KERNEL_H
#define PFL_NAMES_KERNEL_H

#include "binary/provider.h"

/* Names the kernel's addresses from kallsyms. */
extern const struct pfl_provider pfl_kernel_provider;

#endif
