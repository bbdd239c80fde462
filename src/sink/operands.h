/*
 * The sink that collects the places that samples refer to outside their stacks: the ends of
 * branches, and variables. A recording stores their names too.
 */
#ifndef PFL_SINK_OPERANDS_H
#define PFL_SINK_OPERANDS_H

#include "names/cache.h"
#include "sink/sink.h"

struct pfl_operand_sink {
    struct pfl_sink sink;
    struct pfl_name_cache *names; /* is told to want them */
    struct pfl_binary *kernel;
    struct pfl_map seen;
};

void pfl_operand_sink_init(struct pfl_operand_sink *sink, struct pfl_name_cache *names,
                           struct pfl_binary *kernel);
void pfl_operand_sink_free(struct pfl_operand_sink *sink);

#endif
