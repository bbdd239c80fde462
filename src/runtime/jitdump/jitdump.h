/* jit-PID.dump: a record, with a time, for each function that a process generates or moves. */
#ifndef PFL_RUNTIME_JITDUMP_JITDUMP_H
#define PFL_RUNTIME_JITDUMP_JITDUMP_H

#include "runtime/runtime.h"

extern const struct pfl_runtime pfl_jitdump_runtime;

/* Adds the functions of a whole dump, and ignores malformed records. Returns 0 or -ENOMEM. */
int pfl_jitdump_parse(struct pfl_code_map *map, struct pfl_cursor bytes);

#endif
