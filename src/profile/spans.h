/* The spans that a program has marked. A stack has those that it lay in as its labels. */
#ifndef PFL_PROFILE_SPANS_H
#define PFL_PROFILE_SPANS_H

#include "base/pool.h"

#define PFL_SPAN_KEY "span"         /* the label for the innermost one */
#define PFL_OUTER_SPAN_KEY "within" /* and one for each other */

/* Times count from the profile's origin. */
struct pfl_program_span {
    uint64_t from, until;
    uint32_t name;
};

/* All zeros is none, as in a merged profile. */
struct pfl_program_spans {
    struct pfl_pool names;
    PFL_VECTOR(struct pfl_program_span) list; /* in the range, with PERFLET_PROFILE_TIMES */
};

static inline bool pfl_is_span_key(const char *key)
{
    return strcmp(key, PFL_SPAN_KEY) == 0 || strcmp(key, PFL_OUTER_SPAN_KEY) == 0;
}

#endif
