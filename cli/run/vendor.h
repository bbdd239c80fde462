/* The event options of every command: they add the processor vendors' names. */
#ifndef CLI_RUN_VENDOR_H
#define CLI_RUN_VENDOR_H

#include <perflet/event.h>
#include <perflet/vendor.h>

static const struct perflet_event_options vendor_event_options = {
    .size = sizeof vendor_event_options,
    .resolve = perflet_vendor_event_resolve,
};

static inline bool vendor_visit(void (*visit)(const char *, const char *, void *), void *context)
{
    return perflet_vendor_event_names(visit, context, NULL) == 0;
}

#endif
