/* The ratios that counts make with each other. */
#ifndef PFL_COUNT_RATIOS_H
#define PFL_COUNT_RATIOS_H

#include "event/spec.h"

#include <perflet/counters.h>

/* The counts of one thread or CPU, or of all. That of event N is `first[N * stride]`. */
struct pfl_count_column {
    const struct pfl_specs *specs;
    const struct perflet_count *first;
    size_t stride;
};

/* False if the event has no ratio, or the other counts for it are missing. */
bool pfl_ratio_find(struct pfl_count_column counts, size_t event, struct perflet_ratio *ratio);

#endif
