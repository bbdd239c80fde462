/* Which stacks pass a report's filters on processes, threads, binaries and functions. */
#ifndef PFL_QUERY_FILTER_H
#define PFL_QUERY_FILTER_H

#include "query/pattern.h"

#include <perflet/report.h>

/* All zeros lets every stack pass. */
struct pfl_filter {
    bool *passes; /* for each stack; NULL if the options have no filter */
    struct pfl_pattern focus, ignore;
};

/* It needs freeing after a failure too. */
int pfl_filter_open(struct pfl_filter *filter, const struct perflet_profile *profile,
                    const struct pfl_namesakes *namesakes,
                    const struct perflet_report_options *options, struct perflet_error *error);
void pfl_filter_free(struct pfl_filter *filter);

static inline bool pfl_filter_passes(const struct pfl_filter *filter, size_t stack)
{
    return !filter->passes || filter->passes[stack];
}

#endif
