/* All the names that are known here, for listing them and for suggesting one. */
#ifndef PFL_EVENT_NAMES_H
#define PFL_EVENT_NAMES_H

#include "event/spec.h"

/* If a known name is close to `name`, makes it the error's remedy and returns true. */
bool pfl_names_suggest(struct pfl_specs *specs, const char *name, struct perflet_error *error);

#endif
