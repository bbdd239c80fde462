/* Fits a refused event to the running kernel and to the caller's rights. */
#ifndef PFL_EVENT_ADAPT_H
#define PFL_EVENT_ADAPT_H

#include "base/notices.h"
#include "event/spec.h"

/*
 * Gives up one thing that may explain the positive errno `code`, with a notice if the results
 * suffer. False when nothing is left to give up.
 */
bool pfl_adapt(struct pfl_spec *spec, int code, struct pfl_notices *notices);

/* Turns cycles into cpu-clock, with a notice, if this machine cannot sample them. */
void pfl_adapt_cycles(struct pfl_spec *spec, struct pfl_notices *notices);

#endif
