/* The threads and mappings that a target has before the recording, of which no record tells. */
#ifndef PFL_RECORDER_EXISTING_H
#define PFL_RECORDER_EXISTING_H

#include "recorder/pipeline.h"

/* For the calling thread, the target's `pid` is its id. */
int pfl_existing_add(struct pfl_pipeline *pipeline, const struct perflet_target *target,
                     struct perflet_error *error);

#endif
