/* Structs that start with their size, from callers built against older or newer headers. */
#ifndef PFL_BASE_OPTIONS_H
#define PFL_BASE_OPTIONS_H

#include <perflet/base.h>

/*
 * Copies `given` (may be NULL) into `options`, with zero for the fields that it lacks. Fails if it
 * sets a field that this version does not know.
 */
int pfl_options_copy(void *options, size_t size, const void *given, struct perflet_error *error);

#endif
