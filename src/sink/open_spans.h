/* Follows the spans that each thread has open, and adds those that end to a profile. */
#ifndef PFL_SINK_OPEN_SPANS_H
#define PFL_SINK_OPEN_SPANS_H

#include "profile/profile.h"

/* Starts as all zeros. Failures are -ENOMEM. */
struct pfl_open_spans {
    struct pfl_map threads; /* by tid */
    struct pfl_buffer labels;
};

void pfl_open_spans_free(struct pfl_open_spans *spans);

/* For any record but a sample. `time` counts from the profile's origin. */
int pfl_open_spans_take_record(struct pfl_open_spans *spans, struct perflet_profile *profile,
                               const struct perflet_record *record, uint64_t time);

/* If the sample's thread is in a span, sets its labels, which last until the next call. */
int pfl_open_spans_label(struct pfl_open_spans *spans, const struct perflet_profile *profile,
                         struct pfl_sample *sample);

/* Ends them all, with the recording. */
int pfl_open_spans_finish(struct pfl_open_spans *spans, struct perflet_profile *profile);

#endif
