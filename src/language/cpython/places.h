/*
 * Finds the Python function that a call of the evaluator was in, from the sample alone.
 *
 * The evaluator keeps a pointer to the next instruction, and one to its frame. Which register or
 * stack slot has them is up to the compiler, differs from one call site to the next, and other
 * places hold stale pointers of the same kind. So we learn it for each binary, by surveying all
 * places in some of the samples:
 *
 * - The register that most often points into bytecode during calls is the reference.
 * - A place is the more trusted the more often it points into the same function as that register.
 * - At a site, the best place is a trusted one that always points into bytecode there.
 * - The frame is in the place whose value has most often been read as a frame of that function.
 *
 * Up to 3.10, functions can share bytecode, and the code object is looked for instead of the frame.
 */
#ifndef PFL_LANGUAGE_CPYTHON_PLACES_H
#define PFL_LANGUAGE_CPYTHON_PLACES_H

#include "language/cpython/activations.h"
#include "language/cpython/sightings.h"

/* What an activation was running. */
struct pfl_python_finding {
    struct pfl_python_position position;
    uint64_t pointer;  /* that gave the position */
    uint64_t frame;    /* or 0 */
    bool is_returning; /* the function has returned, and `frame` is its caller's */
    bool is_likely;    /* its place nearly always points into bytecode at this site */
    bool is_exact;
};

/* What has been learned about one binary. All zeros is nothing. */
struct pfl_python_places {
    struct pfl_map sites;
    struct pfl_python_place {
        uint64_t hits;                 /* it pointed into bytecode during a call */
        uint64_t compared, agreements; /* with the reference */
        uint64_t frames;               /* it held the frame */
    } places[PFL_PYTHON_PLACES];
    unsigned reference;
};

void pfl_python_places_free(struct pfl_python_places *places);

struct pfl_python_finding pfl_python_places_find(struct pfl_python_places *places,
                                                 struct pfl_python_codes *codes,
                                                 const struct pfl_python_sightings *sightings,
                                                 const struct pfl_python_activation *activation);

#endif
