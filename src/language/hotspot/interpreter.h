/*
 * The template interpreter. Its frames hang from the frame pointer, and hold the method, its
 * current bytecode, and the caller's stack pointer. While a frame is built or torn down, those are
 * in registers instead.
 */
#ifndef PFL_LANGUAGE_HOTSPOT_INTERPRETER_H
#define PFL_LANGUAGE_HOTSPOT_INTERPRETER_H

#include "language/hotspot/code_cache.h"
#include "language/hotspot/convention.h"

/* The state of the current frame at one of the interpreter's instructions. */
struct pfl_hotspot_phase {
    enum pfl_hotspot_codelet_kind codelet;
    enum {
        PFL_FRAME_WHOLE,
        PFL_FRAME_AHEAD, /* the frame pointer is still the caller's */
        PFL_FRAME_BEGUN, /* it is set, but the frame lacks the caller's stack pointer */
        PFL_FRAME_RELEASED,
    } state;
};

/* `blob` is the interpreter's. False if its parts cannot be read. */
bool pfl_hotspot_phase_at(struct pfl_hotspot *vm, const struct pfl_hotspot_blob *blob, uint64_t pc,
                          struct pfl_hotspot_phase *phase, struct pfl_hotspot_link *link);

#endif
