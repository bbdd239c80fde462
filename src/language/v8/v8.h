/*
 * JavaScript in Node. V8 keeps its frames on the native stack, so a sample has them all; only their
 * names come from the live process. frames.c reads the frames, code_cache.c finds their code in the
 * heap, and the other files turn that into functions and lines.
 */
#ifndef PFL_LANGUAGE_V8_V8_H
#define PFL_LANGUAGE_V8_V8_H

#include "language/language.h"

extern const struct pfl_language pfl_v8_language;

#endif
