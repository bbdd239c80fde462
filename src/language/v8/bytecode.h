/*
 * Bytecode, and the baseline code that is made from it one bytecode at a time. Neither knows its
 * function, so these take the pointer to the SharedFunctionInfo that is thought to be it.
 */
#ifndef PFL_LANGUAGE_V8_BYTECODE_H
#define PFL_LANGUAGE_V8_BYTECODE_H

#include "language/v8/code.h"

/* The function's bytecode. NULL if it has none, or if `expected` is neither that nor 0. */
struct pfl_v8_code *pfl_v8_bytecode_read(struct pfl_v8_code_reader *reader, uint64_t shared,
                                         uint64_t expected);

/* Fills in `code` from its Code object. False if that is not the function's. */
bool pfl_v8_baseline_read(struct pfl_v8_code *code, struct pfl_v8_code_reader *reader,
                          const struct pfl_v8_object *object, uint64_t shared);

#endif
