/* Where the kernel's code lies. No record tells, and perf needs it to name kernel frames. */
#ifndef PFL_RECORDER_KERNEL_MAPS_H
#define PFL_RECORDER_KERNEL_MAPS_H

#include "recorder/pipeline.h"

/* Adds an MMAP record for the kernel and for each module. Returns 0 or a negative errno. */
int pfl_kernel_maps_add(struct pfl_pipeline *pipeline);

#endif
