/*
 * Adapters move arguments between the interpreter's places and those of compiled code, and then
 * jump to a method. They have no frame, but they move the stack pointer and the return address.
 */
#ifndef PFL_LANGUAGE_HOTSPOT_ADAPTERS_H
#define PFL_LANGUAGE_HOTSPOT_ADAPTERS_H

#include "language/hotspot/convention.h"

/* The link at an instruction, from what is left to do before the jump. */
struct pfl_hotspot_link pfl_hotspot_adapter_link(const struct pfl_hotspot *vm,
                                                 struct pfl_code code);

#endif
