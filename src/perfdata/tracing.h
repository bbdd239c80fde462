/* perf's section of tracing data: the formats that give tracepoint payloads their meaning. */
#ifndef PFL_PERFDATA_TRACING_H
#define PFL_PERFDATA_TRACING_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/cursor.h"

#include <perflet/event.h>

void pfl_tracing_encode(const struct perflet_event *events, size_t count, struct pfl_buffer *out);

/* Gives each tracepoint its system and format, where the section has them. 0 or -ENOMEM. */
int pfl_tracing_decode(struct pfl_cursor bytes, struct perflet_event *events, size_t count,
                       struct pfl_arena *arena);

#endif
