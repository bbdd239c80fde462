/*
 * The template interpreter. Its frames hang from the frame pointer, and hold the method, its
 * current bytecode, and the stack pointer that the caller had before its arguments were rearranged.
 * While a frame is built or torn down, those are in registers instead.
 */
#ifndef PFL_LANGUAGE_HOTSPOT_INTERPRETER_H
#define PFL_LANGUAGE_HOTSPOT_INTERPRETER_H

#include "language/hotspot/code_cache.h"

/* Offsets from the frame pointer that all versions and processors share. */
enum {
    PFL_HOTSPOT_SENDER_SLOT = -8,
    PFL_HOTSPOT_METHOD_SLOT = -24,
};

/* Registers have their DWARF numbers. */
struct pfl_hotspot_convention {
    unsigned method, bytecode, sender;
    unsigned moved_return; /* holds the return address while adapters move it */
    int bytecode_slot;
    unsigned code_alignment;
};

struct pfl_hotspot_convention pfl_hotspot_convention_of(const struct pfl_hotspot *vm);

/* The state of the current frame at one of the interpreter's instructions. */
struct pfl_hotspot_phase {
    enum pfl_hotspot_codelet_kind codelet;
    enum {
        PFL_FRAME_WHOLE,
        PFL_FRAME_AHEAD,    /* the frame pointer is still the caller's */
        PFL_FRAME_BEGUN,    /* it is set, but the frame lacks the caller's stack pointer */
        PFL_FRAME_RELEASED, /* only the return address is left, and perhaps the frame pointer */
    } state;

    /* Unless it is whole. */
    unsigned sender;
    bool is_return_on_stack, is_fp_on_stack;
    unsigned return_register;
    int64_t return_offset; /* from the stack pointer */
};

/* `blob` is the interpreter's. False if its parts cannot be read. */
bool pfl_hotspot_phase_at(struct pfl_hotspot *vm, const struct pfl_hotspot_blob *blob, uint64_t pc,
                          struct pfl_hotspot_phase *phase);

#endif
