/* Events at an address: hardware breakpoints, uprobes and kprobes. */
#ifndef PFL_EVENT_PROBE_H
#define PFL_EVENT_PROBE_H

#include "event/spec.h"

/* Whether the text starts with "mem:", "uprobe:" or the like. Slashes in these enclose no terms. */
bool pfl_probe_is_named(const char *text);

/* Appends the event. `text` is cut up, and `*modifiers` set to its end if it has any. */
int pfl_probe_add(struct pfl_specs *specs, char *text, char **modifiers,
                  struct perflet_error *error);

/*
 * The kernel reads a probe's name from the memory of each task that passes the event on, so a fork
 * would fail in any other program. This replaces a kprobe's name by its address. False for an event
 * that must not be inherited: a uprobe always has a path.
 */
bool pfl_probe_make_inheritable(struct pfl_spec *spec);

#endif
