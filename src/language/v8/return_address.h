/*
 * Where a frame of V8's code has its return address. That code has no unwind tables. It keeps a
 * frame pointer, but not in prologues and epilogues, nor on the fast paths of builtins, some of
 * which move the return address to make room for arguments. So the instructions ahead are followed
 * until they enter or leave a frame, return, or make a tail call.
 */
#ifndef PFL_LANGUAGE_V8_RETURN_ADDRESS_H
#define PFL_LANGUAGE_V8_RETURN_ADDRESS_H

#include "arch/arch.h"

struct pfl_v8_return {
    enum pfl_v8_return_kind {
        PFL_V8_RETURN_UNKNOWN = 1,
        PFL_V8_RETURN_IN_FRAME, /* above the frame pointer; in the others that is the caller's */
        PFL_V8_RETURN_ON_STACK,
        PFL_V8_RETURN_IN_REGISTER,
    } kind;
    unsigned index; /* words above the stack pointer, or the register's DWARF number */
};

struct pfl_v8_code_habits {
    bool calls_without_frame; /* as builtins do, for the write barrier */
    bool is_mostly_framed;    /* all but straight code at its start and its end has a frame */
    uint64_t prologue_end;    /* a call before this address is what makes the frame */
};

struct pfl_v8_return pfl_v8_return_find(struct pfl_code code, struct pfl_v8_code_habits habits);

#endif
