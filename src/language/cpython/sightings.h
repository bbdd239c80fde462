/*
 * The stacks that reads of a process have shown, from which a sample's callers are inferred.
 *
 * A sample tells its function, the address of that function's frame, and the function that called
 * the evaluator. It gets the callers of the latest read that agrees in all three. Reads are a fair
 * sample of the program, so each caller gets its fair share. Failing such a read, calls that were
 * seen are strung together, but only if their frames fill the data stack exactly. Last, a function
 * is taken for the caller if its frame was seen to end where this one begins, and it uses this
 * one's name.
 */
#ifndef PFL_LANGUAGE_CPYTHON_SIGHTINGS_H
#define PFL_LANGUAGE_CPYTHON_SIGHTINGS_H

#include "language/cpython/live_frames.h"

struct pfl_python_sighted {
    const struct pfl_python_sighting *sighting;
    uint64_t address, offset;
};

/* All zeros is an empty one. It refers to codes, and is cleared with them. */
struct pfl_python_sightings {
    struct pfl_arena arena;
    struct pfl_map map; /* with keys of several kinds */

    /* The frames of the latest read, outermost first. The next one mostly begins with them. */
    uint64_t thread_state;
    PFL_VECTOR(struct pfl_python_sighted) latest;
};

/* What a sample knows of the innermost Python frame in one call of the evaluator. */
struct pfl_python_leaf {
    uint64_t thread_state;
    const struct pfl_python_code *code; /* NULL while the evaluator is between two functions */
    bool is_in_generator;
    uint64_t address;  /* of its frame, or 0 */
    bool is_returning; /* the address is already that of its caller's frame */

    bool knows_outer;
    const struct pfl_python_code *outer; /* whose call of C led here; NULL at the root */
    uint64_t outer_end;                  /* of the data stack at that time, or 0 */
};

/* A leaf's callers within that call of the evaluator. */
struct pfl_python_callers {
    uint64_t end; /* of the data stack with the leaf on it, or 0 */
    size_t count;
    uint64_t frames[PFL_PYTHON_MOST_FRAMES]; /* as in a chain, innermost first; 0 for a shim */
};

void pfl_python_sightings_clear(struct pfl_python_sightings *sightings);
bool pfl_python_sightings_are_full(const struct pfl_python_sightings *sightings);

void pfl_python_sightings_add(struct pfl_python_sightings *sightings,
                              struct pfl_python_codes *codes, uint64_t thread_state,
                              const struct pfl_python_frames *frames);

/* Whether that code was seen in the frame at an address; or else called from that frame. */
bool pfl_python_sightings_have(const struct pfl_python_sightings *sightings,
                               const struct pfl_python_code *code, uint64_t address,
                               bool is_callers);

/* False if they cannot be told. */
bool pfl_python_sightings_callers(const struct pfl_python_sightings *sightings,
                                  const struct pfl_python_codes *codes,
                                  const struct pfl_python_leaf *leaf,
                                  struct pfl_python_callers *callers);

#endif
