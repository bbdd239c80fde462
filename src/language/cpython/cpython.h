/* CPython. docs/languages.md tells how its frames are found. */
#ifndef PFL_LANGUAGE_CPYTHON_CPYTHON_H
#define PFL_LANGUAGE_CPYTHON_CPYTHON_H

#include "language/language.h"

extern const struct pfl_language pfl_cpython_language;

#endif
