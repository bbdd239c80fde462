/* The syntax of event lists: names, modifiers and groups. */
#ifndef PFL_EVENT_PARSE_H
#define PFL_EVENT_PARSE_H

#include "event/spec.h"

/* Appends the events of a list of names. */
int pfl_specs_parse(struct pfl_specs *specs, const char *text, struct perflet_error *error);

#endif
