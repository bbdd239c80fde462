/* Bytes allocated. Each sample is a block that the library in preload/ has chosen. */
#ifndef PFL_DERIVED_HEAP_ALLOC_H
#define PFL_DERIVED_HEAP_ALLOC_H

#include "derived/derived.h"
#include "derived/heap/library.h"

extern const struct pfl_derived_event pfl_alloc_event;

struct pfl_heap_link *pfl_alloc_link(const struct pfl_derivation *derivation);

#endif
