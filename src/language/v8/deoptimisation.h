/* The DeoptimizationData of optimised code: what it takes to turn a frame back into bytecode's. */
#ifndef PFL_LANGUAGE_V8_DEOPTIMISATION_H
#define PFL_LANGUAGE_V8_DEOPTIMISATION_H

#include "language/v8/heap.h"

/* One for each of the code's exits. The fields are small integers. */
struct pfl_v8_exit {
    uint64_t bytecode_offset;
    uint64_t translation; /* the offset of the description of its frames */
    uint64_t pc;          /* in TurboFan's code: where the call that it belongs to returns, or -1 */
};

struct pfl_v8_deoptimisation {
    uint64_t translations, literals, shared, inlinings; /* pointers */
    uint32_t exits_start;
    PFL_VECTOR(struct pfl_v8_exit) exits;
};

/* Fills in one of all zeros, whose `exits` the caller frees even after a failure. */
bool pfl_v8_deoptimisation_read(struct pfl_v8_deoptimisation *data, struct pfl_v8_heap *heap,
                                uint64_t pointer);

/* The pointer that is a literal, or 0. */
uint64_t pfl_v8_deoptimisation_literal(const struct pfl_v8_deoptimisation *data,
                                       struct pfl_v8_heap *heap, uint32_t index);

#endif
