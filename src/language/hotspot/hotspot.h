/* Java, and the other languages that run on the HotSpot JVM. docs/languages.md tells how. */
#ifndef PFL_LANGUAGE_HOTSPOT_HOTSPOT_H
#define PFL_LANGUAGE_HOTSPOT_HOTSPOT_H

#include "language/language.h"

extern const struct pfl_language pfl_hotspot_language;

#endif
