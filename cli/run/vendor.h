/*
 * The processor vendors' names for events, through libpfm4. It is loaded when a name needs it, so
 * perflet starts without its large tables, and runs where it is not installed.
 */
#ifndef CLI_RUN_VENDOR_H
#define CLI_RUN_VENDOR_H

#include <perflet/event.h>

/* Options with which the library asks here about the names that it does not know. */
extern const struct perflet_event_options vendor_event_options;

/* Calls `visit` with each event of this processor. False if libpfm4 is not there. */
bool vendor_visit(void (*visit)(const char *name, const char *description, void *context),
                  void *context);

#endif
