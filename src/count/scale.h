#ifndef PFL_COUNT_SCALE_H
#define PFL_COUNT_SCALE_H

#include <stdint.h>

/* value * enabled / running, exactly, and UINT64_MAX where that does not fit. `running` is > 0. */
uint64_t pfl_scale(uint64_t value, uint64_t enabled, uint64_t running);

#endif
