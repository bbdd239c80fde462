#include "runtime/go/go.h"
#include "runtime/jitdump/jitdump.h"
#include "runtime/perf_map/perf_map.h"

const struct pfl_runtime *const pfl_runtimes[PFL_RUNTIME_COUNT] = {
    &pfl_go_runtime,
    &pfl_jitdump_runtime, /* before the perf map, since it has exact times */
    &pfl_perf_map_runtime,
};
