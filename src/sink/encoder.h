/* Events and samples as a recording has them: with call chains, not with what those came from. */
#ifndef PFL_SINK_ENCODER_H
#define PFL_SINK_ENCODER_H

#include "derived/derived.h"

struct pfl_stored_event {
    union perflet_attr attr;
    struct perflet_codec *codec;
};

/* Starts as all zeros but for the first two. Failures are negative errnos. */
struct pfl_encoder {
    uint64_t kept_registers; /* of the user's */
    bool keeps_stacks;

    PFL_VECTOR(struct perflet_event) events;
    PFL_VECTOR(struct pfl_stored_event *) stored;
    uint64_t bytes[PFL_RECORD_LARGEST / 8];
};

/* Adds an event of the sampler, or what is `derived` (may be NULL) from it. */
int pfl_encoder_add_event(struct pfl_encoder *encoder, const struct perflet_event *sampled,
                          const struct pfl_derived_event *derived);
void pfl_encoder_free(struct pfl_encoder *encoder);

/* These write a record into the encoder's bytes, and return its size. */
int pfl_encoder_put_record(struct pfl_encoder *encoder, const struct perflet_record *record);
int pfl_encoder_put_sample(struct pfl_encoder *encoder, const struct pfl_sample *sample);

#endif
