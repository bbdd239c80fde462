#include "sink/operands.h"

#include "binary/data_key.h"
#include "tracker/data_spaces.h"

#include <errno.h>

static int want(struct pfl_operand_sink *sink, struct pfl_binary *binary, uint64_t offset)
{
    uint64_t hash = pfl_hash(offset) + binary->number;
    if (pfl_map_get(&sink->seen, hash))
        return 0;
    return pfl_map_set(&sink->seen, hash, 1)
               ? pfl_name_cache_want(sink->names, binary, offset, false)
               : -ENOMEM;
}

/* Generated code is left to its map, since a name there depends on the time. */
static int want_code(struct pfl_operand_sink *sink, const struct pfl_space *space, uint64_t address)
{
    const struct pfl_mapping *mapping = pfl_space_find(space, address);
    if (mapping && mapping->binary->kind != PFL_BINARY_MEMORY)
        return want(sink, mapping->binary, address - mapping->bias);
    return address >> 63 ? want(sink, sink->kernel, address) : 0;
}

static int want_variable(struct pfl_operand_sink *sink, const struct pfl_mapping *code,
                         uint64_t address)
{
    if (!code || !code->binary->image)
        return 0;
    uint64_t key = address - code->bias + PFL_DATA_KEY;
    return pfl_data_key_address(code->binary->image, key, &(uint64_t){0})
               ? want(sink, code->binary, key)
               : 0;
}

static int take_sample(struct pfl_sink *base, const struct pfl_sample *sample)
{
    struct pfl_operand_sink *sink = (struct pfl_operand_sink *)base;
    const struct perflet_sample *given = &sample->record->sample;
    for (size_t i = 0; i < given->branch_stack.nr; i++)
        if (want_code(sink, sample->space, given->branch_stack.entries[i].from) < 0 ||
            want_code(sink, sample->space, given->branch_stack.entries[i].to) < 0)
            return -ENOMEM;
    if (!given->addr)
        return 0;
    const struct pfl_mapping *neighbours[2];
    pfl_space_neighbours(sample->space, given->addr, neighbours);
    return want_variable(sink, neighbours[0], given->addr)
               ?: want_variable(sink, neighbours[1], given->addr);
}

static int take_record(struct pfl_sink *base, const struct perflet_record *record)
{
    (void)base;
    (void)record;
    return 0;
}

void pfl_operand_sink_init(struct pfl_operand_sink *sink, struct pfl_name_cache *names,
                           struct pfl_binary *kernel)
{
    *sink = (struct pfl_operand_sink){
        .sink = {.take_sample = take_sample, .take_record = take_record},
        .names = names,
        .kernel = kernel,
    };
}

void pfl_operand_sink_free(struct pfl_operand_sink *sink)
{
    pfl_map_free(&sink->seen);
}
