/* The events that have the same name on every machine: hardware, cache, software and raw. */
#ifndef PFL_EVENT_GENERIC_H
#define PFL_EVENT_GENERIC_H

#include <perflet/event.h>

typedef void pfl_name_visitor(const char *name, enum perflet_event_kind kind, void *context);

/* Stores the type and config that a name in lower case stands for. False if there are none. */
bool pfl_generic_find(const char *name, uint32_t *type, uint64_t *config);

/* Restores the capitals of a name such as "L1-dcache-loads", in place. */
void pfl_generic_capitalise(char *name);

/* The usual name of a hardware or software event, or NULL. */
const char *pfl_generic_name(uint32_t type, uint64_t config);
void pfl_generic_visit(pfl_name_visitor *visit, void *context);

#endif
