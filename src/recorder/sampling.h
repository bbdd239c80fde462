/* From a recorder's options to its sampler. */
#ifndef PFL_RECORDER_SAMPLING_H
#define PFL_RECORDER_SAMPLING_H

#include "base/notices.h"

#include <perflet/recorder.h>
#include <perflet/sampler.h>

int pfl_sampling_open(const struct perflet_recorder_options *options,
                      const struct perflet_target *target, struct pfl_notices *notices,
                      struct perflet_sampler **sampler, struct perflet_error *error);

/* The index of the event that samples switches for PERFLET_RECORDER_OFF_CPU, or SIZE_MAX. */
size_t pfl_sampling_off_cpu_event(const struct perflet_sampler *sampler,
                                  const struct perflet_recorder_options *options);

#endif
