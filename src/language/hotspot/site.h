/* What follows from an address in the code cache alone: its frames, and the way to its caller. */
#ifndef PFL_LANGUAGE_HOTSPOT_SITE_H
#define PFL_LANGUAGE_HOTSPOT_SITE_H

#include "language/hotspot/interpreter.h"

struct pfl_hotspot_site {
    struct pfl_hotspot_blob *blob;
    enum {
        PFL_LINK_IS_UNKNOWN,
        PFL_LINK_IS_INFERRED, /* from the instructions of a stub */
        PFL_LINK_IS_EXACT,
    } trust;
    struct pfl_hotspot_link link;
    struct pfl_hotspot_phase phase; /* in the interpreter */
    bool is_returned_to;            /* a frame can have this for its return address */
    bool is_deoptimised; /* it has replaced the return address, which the frame holds elsewhere */
    bool is_in_prologue; /* of a compiled method */
    bool is_approximate; /* its frames are those of a later instruction */
    size_t count;
    uint64_t frames[]; /* innermost first; the interpreter has only its own name */
};

/* `pc` is a return address unless `is_interrupted`. NULL if the code there cannot be told. */
const struct pfl_hotspot_site *pfl_hotspot_site_at(struct pfl_hotspot *vm, uint64_t pc,
                                                   bool is_interrupted);

#endif
