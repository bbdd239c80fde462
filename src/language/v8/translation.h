/* A translation describes the frames and values that one exit of optimised code leads to. */
#ifndef PFL_LANGUAGE_V8_TRANSLATION_H
#define PFL_LANGUAGE_V8_TRANSLATION_H

#include "base/cursor.h"

enum {
    PFL_V8_DEEPEST_INLINING = 64,
};

struct pfl_v8_translated_frame {
    int32_t bytecode_offset; /* -1 on entry */
    uint32_t literal;        /* the index of its SharedFunctionInfo */
};

/*
 * Reads the interpreter's frames, outermost first, of the translation at an offset among all of
 * them. `operands` has a digit for each opcode. Returns their number, or 0 if it is malformed.
 */
size_t
pfl_v8_translation_read(struct pfl_cursor all, uint64_t offset, const char *operands,
                        struct pfl_v8_translated_frame frames[static PFL_V8_DEEPEST_INLINING]);

#endif
