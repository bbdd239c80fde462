/* The decoders of a recording's tracepoints, each opened when its first sample comes. */
#ifndef CLI_SCRIPT_TRACEPOINTS_H
#define CLI_SCRIPT_TRACEPOINTS_H

#include <perflet/tracepoint.h>

/* Starts as all zeros but for the reader. */
struct tracepoints {
    const struct perflet_reader *reader;
    struct tracepoint_slot *slots; /* by the index of the event */
    size_t count;
};

/* NULL if the event is no tracepoint or, as is said once, if its format cannot be parsed. */
struct perflet_tracepoint *tracepoints_get(struct tracepoints *tracepoints, size_t event);
void tracepoints_free(struct tracepoints *tracepoints);

#endif
