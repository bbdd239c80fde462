/* Reads a Code object of any of V8's compilers. */
#ifndef PFL_LANGUAGE_V8_MACHINE_CODE_H
#define PFL_LANGUAGE_V8_MACHINE_CODE_H

#include "language/v8/code.h"

enum pfl_v8_tier pfl_v8_machine_code_tier(const struct pfl_v8_heap *heap,
                                          const struct pfl_v8_object *object);

/* NULL if it is not what it should be. Baseline code needs `shared`; see bytecode.h. */
struct pfl_v8_code *pfl_v8_machine_code_read(struct pfl_v8_code_reader *reader,
                                             const struct pfl_v8_object *object, uint64_t shared);

#endif
