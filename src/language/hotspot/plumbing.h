/* Which frames only serve to get from one Java method to the next. */
#ifndef PFL_LANGUAGE_HOTSPOT_PLUMBING_H
#define PFL_LANGUAGE_HOTSPOT_PLUMBING_H

#include <perflet/symbolizer.h>

bool pfl_hotspot_is_plumbing(const struct perflet_frame *frame);

#endif
