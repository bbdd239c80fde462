/* The names of stub routines, such as those that copy arrays. Many of them share one blob. */
#ifndef PFL_LANGUAGE_HOTSPOT_ROUTINES_H
#define PFL_LANGUAGE_HOTSPOT_ROUTINES_H

#include "language/hotspot/vm.h"

/* The symbol of the JVM's list of them, which its tables do not describe. */
#define PFL_HOTSPOT_ROUTINE_LIST "_ZN12StubCodeDesc5_listE"

/* The address of the name of the one at `pc`, or 0. */
uint64_t pfl_hotspot_routine_name(struct pfl_hotspot *vm, uint64_t pc);

#endif
