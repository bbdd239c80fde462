/* The event options of every command: the processor vendors' names, and perf's fallback. */
#ifndef CLI_RUN_EVENT_OPTIONS_H
#define CLI_RUN_EVENT_OPTIONS_H

#include <perflet/event.h>
#include <perflet/vendor.h>

static const struct perflet_event_options usual_event_options = {
    .size = sizeof usual_event_options,
    .flags = PERFLET_EVENT_CLOCK_FOR_CYCLES,
    .resolve = perflet_vendor_event_resolve,
};

#endif
