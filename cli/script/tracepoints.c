#include "script/tracepoints.h"

#include "common/cli.h"

#include <errno.h>
#include <stdlib.h>

struct tracepoint_slot {
    struct perflet_tracepoint *decoder;
    bool was_tried;
};

struct perflet_tracepoint *tracepoints_get(struct tracepoints *tracepoints, size_t event)
{
    if (!tracepoints->slots) {
        while (perflet_reader_event(tracepoints->reader, tracepoints->count))
            tracepoints->count++;
        tracepoints->slots = cli_need(calloc(tracepoints->count + 1, sizeof *tracepoints->slots));
    }
    if (event >= tracepoints->count)
        return NULL;
    struct tracepoint_slot *slot = &tracepoints->slots[event];
    struct perflet_error error;
    if (!slot->was_tried &&
        perflet_tracepoint_open(perflet_reader_event(tracepoints->reader, event),
                                tracepoints->reader, &slot->decoder, &error) < 0 &&
        error.code != ENODATA)
        cli_fail(&error);
    slot->was_tried = true;
    return slot->decoder;
}

void tracepoints_free(struct tracepoints *tracepoints)
{
    for (size_t i = 0; i < tracepoints->count; i++)
        perflet_tracepoint_close(tracepoints->slots[i].decoder);
    free(tracepoints->slots);
}
