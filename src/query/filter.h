/* Which stacks pass a report's filters on processes, threads and functions. */
#ifndef PFL_QUERY_FILTER_H
#define PFL_QUERY_FILTER_H

#include "profile/profile.h"

#include <perflet/report.h>

/* Stores a flag for each stack, for the caller to free, or NULL if the options have no filter. */
int pfl_filter_stacks(const struct perflet_profile *profile,
                      const struct perflet_report_options *options, bool **passes,
                      struct perflet_error *error);

#endif
