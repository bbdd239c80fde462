/* Words about a view: what was sampled, what was filtered, and how far to trust it. */
#ifndef PFL_QUERY_HEADING_H
#define PFL_QUERY_HEADING_H

#include "query/view.h"

struct pfl_words {
    char text[400];
};

/* Such as "12.3 ms" for a measure of time, and else the number. */
struct pfl_words pfl_heading_amount(const struct pfl_measure *measure, double weight);

/* Lost records and dropped samples, and one for each time that sampling was throttled. */
uint64_t pfl_heading_lost(const struct pfl_view *view);

/* Such as "21.4 ms unsampled (1.8% of the CPU time)"; "" if there is none, or it is not known. */
struct pfl_words pfl_heading_unsampled(const struct pfl_view *view);

const char *pfl_heading_label(const struct pfl_view *view);        /* what stands before the next */
struct pfl_words pfl_heading_samples(const struct pfl_view *view); /* it ends with those two */
struct pfl_words pfl_heading_peak(const struct pfl_view *view);    /* of the heap; may be empty */
struct pfl_words pfl_heading_stacks(const struct pfl_view *view);
struct pfl_words pfl_heading_filters(const struct pfl_view *view);   /* "" for none */
struct pfl_words pfl_heading_why_empty(const struct pfl_view *view); /* "" if it has samples */

/* The recording's file name. */
const char *pfl_heading_title(const struct pfl_view *view);

#endif
