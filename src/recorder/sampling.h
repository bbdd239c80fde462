/* From a recorder's options to its sampler. */
#ifndef PFL_RECORDER_SAMPLING_H
#define PFL_RECORDER_SAMPLING_H

#include "base/notices.h"
#include "derived/derived.h"

#include <perflet/recorder.h>
#include <perflet/sampler.h>

int pfl_sampling_open(const struct perflet_recorder_options *options,
                      const struct perflet_target *target, struct pfl_notices *notices,
                      struct perflet_sampler **sampler, struct perflet_error *error);

/* The derived event that one of the sampler's is the trigger of, or NULL. */
const struct pfl_derived_event *pfl_sampling_derived(const struct perflet_sampler *sampler,
                                                     const struct perflet_recorder_options *options,
                                                     size_t event);

#endif
