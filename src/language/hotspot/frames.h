/* Names the frames of generated code, and steps from each to its caller. */
#ifndef PFL_LANGUAGE_HOTSPOT_FRAMES_H
#define PFL_LANGUAGE_HOTSPOT_FRAMES_H

#include "language/hotspot/vm.h"

/* As a language's visit(). */
enum pfl_step pfl_hotspot_visit(struct pfl_hotspot *vm, struct pfl_walker *walk);

#endif
