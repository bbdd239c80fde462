/*
 * What a compiled method says about its code. For some places it has a scope: a method and one of
 * its bytecodes, and the scope that this was inlined into. Every call and every safepoint is such a
 * place; with -XX:+DebugNonSafepoints most other instructions are too.
 */
#ifndef PFL_LANGUAGE_HOTSPOT_SCOPES_H
#define PFL_LANGUAGE_HOTSPOT_SCOPES_H

#include "language/hotspot/code_cache.h"

enum {
    PFL_HOTSPOT_DEEPEST_INLINING = 128,
};

struct pfl_hotspot_inlining {
    bool is_at_place; /* the address is one of those places, and does not just precede it */
    size_t count;
    uint64_t frames[PFL_HOTSPOT_DEEPEST_INLINING]; /* innermost first */
};

/* Those of the first place at or after `address`. False if they cannot be read. */
bool pfl_hotspot_scopes_find(struct pfl_hotspot *vm, struct pfl_hotspot_blob *blob,
                             uint64_t address, struct pfl_hotspot_inlining *inlining);

/* Only the compiled method itself, at its first line. */
bool pfl_hotspot_scopes_entry(struct pfl_hotspot *vm, const struct pfl_hotspot_blob *blob,
                              struct pfl_hotspot_inlining *inlining);

#endif
