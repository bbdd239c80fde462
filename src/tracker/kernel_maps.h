/* Where the kernel's code lies. No record tells, and perf needs it to name kernel frames. */
#ifndef PFL_TRACKER_KERNEL_MAPS_H
#define PFL_TRACKER_KERNEL_MAPS_H

#include "tracker/procfs.h"

/* Calls `handle` with an MMAP record for the kernel and each module, up to its first failure. */
int pfl_kernel_maps_read(pfl_record_handler *handle, void *context);

#endif
