/* Go's names, lines and inlined calls, from the table that even a stripped binary has. */
#ifndef PFL_RUNTIME_GO_GO_H
#define PFL_RUNTIME_GO_GO_H

#include "runtime/runtime.h"

extern const struct pfl_runtime pfl_go_runtime;

#endif
