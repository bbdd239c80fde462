/* /tmp/perf-PID.map: a line of "START SIZE NAME" for each function that a process generates. */
#ifndef PFL_RUNTIME_PERF_MAP_PERF_MAP_H
#define PFL_RUNTIME_PERF_MAP_PERF_MAP_H

#include "runtime/runtime.h"

extern const struct pfl_runtime pfl_perf_map_runtime;

/* Adds the functions of a whole map, and ignores malformed lines. Returns 0 or -ENOMEM. */
int pfl_perf_map_parse(struct pfl_code_map *map, struct pfl_cursor text);

#endif
