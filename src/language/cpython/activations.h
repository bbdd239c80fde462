/* Collects the registers and stack slots of each call of the evaluator, as a walk passes it. */
#ifndef PFL_LANGUAGE_CPYTHON_ACTIVATIONS_H
#define PFL_LANGUAGE_CPYTHON_ACTIVATIONS_H

#include "language/cpython/build.h"
#include "language/language.h"

enum {
    PFL_PYTHON_PLACES = 176, /* the registers by their DWARF numbers, and then the slots */
};

/* One call of the evaluator in a sample. */
struct pfl_python_activation {
    size_t entry;     /* in the chain */
    uint64_t site;    /* its return address in the image; 0 if it was interrupted */
    bool is_starting; /* it was interrupted in its first instructions */
    uint64_t sp, cfa;
    size_t count;
    uint64_t words[PFL_PYTHON_PLACES]; /* 0 if unknown */
};

/* Those of one walk, innermost first. All zeros is none. */
struct pfl_python_activations {
    struct pfl_python_activation *items;
    size_t count, capacity;
    PFL_VECTOR(struct pfl_frame) callees; /* from the last of them on */
};

static inline void pfl_python_activations_clear(struct pfl_python_activations *activations)
{
    activations->count = activations->callees.count = 0;
}

void pfl_python_activations_free(struct pfl_python_activations *activations);

/* For each frame of a walk. */
void pfl_python_activations_visit(struct pfl_python_activations *activations,
                                  const struct pfl_python_build *build,
                                  const struct pfl_language_process *process,
                                  const struct pfl_walker *walk);

#endif
