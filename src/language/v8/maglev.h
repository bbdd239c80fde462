/*
 * Maglev makes no table of source positions unless a profiler runs inside V8. But each of its calls
 * and checks can deoptimise, and so has a description of the interpreter's frames at that point.
 * Those give the places of all calls. Code between two such points gets the frames that both have.
 */
#ifndef PFL_LANGUAGE_V8_MAGLEV_H
#define PFL_LANGUAGE_V8_MAGLEV_H

#include "language/v8/code.h"
#include "language/v8/deoptimisation.h"

/* Sets the rows, the inlinings and the calls of the exits. */
bool pfl_v8_maglev_read(struct pfl_v8_code *code, struct pfl_v8_code_reader *reader,
                        const struct pfl_v8_deoptimisation *data);

#endif
