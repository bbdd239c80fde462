/* What the processor says about one access to memory. */
#ifndef PFL_QUERY_DATA_SOURCE_H
#define PFL_QUERY_DATA_SOURCE_H

#include <perflet/record.h>

struct pfl_data_source {
    bool is_load, is_store; /* neither if that is not known; both for an atomic update */
    bool is_contended;      /* another core had the line, and had changed it */
    uint64_t latency;       /* in cycles, or 0 */
    char level[40];         /* such as "L2", "L1 miss" and "remote RAM"; or "" */
};

struct pfl_data_source pfl_data_source_of(const struct perf_event_attr *attr,
                                          const struct perflet_sample *sample);

#endif
