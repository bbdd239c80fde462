/* Which native functions only serve to run Python code. */
#ifndef PFL_LANGUAGE_CPYTHON_PLUMBING_H
#define PFL_LANGUAGE_CPYTHON_PLUMBING_H

#include <perflet/symbolizer.h>
#include <stdbool.h>

bool pfl_python_is_plumbing(const struct perflet_frame *frame);

#endif
