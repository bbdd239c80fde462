/* Which native functions only serve to run JavaScript. */
#ifndef PFL_LANGUAGE_V8_PLUMBING_H
#define PFL_LANGUAGE_V8_PLUMBING_H

#include <perflet/symbolizer.h>

bool pfl_v8_is_plumbing(const struct perflet_frame *frame);

#endif
