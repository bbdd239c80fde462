/* What the reader of CPython keeps for a binary, and for a process. */
#ifndef PFL_LANGUAGE_CPYTHON_STATE_H
#define PFL_LANGUAGE_CPYTHON_STATE_H

#include "language/cpython/threads.h"

struct pfl_python_binary {
    struct pfl_python_build build;
    struct pfl_python_places places;

    /* Of the current sample. */
    struct pfl_python_activations activations;
    struct pfl_python_reading reading;
    struct pfl_python_callers callers;
};

struct pfl_python_process {
    struct pfl_python_codes codes;
    struct pfl_python_sightings sightings;
    struct pfl_map threads;
};

#endif
