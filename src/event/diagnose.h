/* Turns the kernel's bare errno into a cause and a remedy. */
#ifndef PFL_EVENT_DIAGNOSE_H
#define PFL_EVENT_DIAGNOSE_H

#include "event/spec.h"

/* Explains why opening `spec` failed with the positive errno `code`. */
void pfl_diagnose_open(const struct pfl_spec *spec, int code, struct perflet_error *error);

#endif
