#include "sink/operands.h"

#include "binary/data_key.h"
#include "tracker/data_spaces.h"

#include <errno.h>

int pfl_operands_visit(const struct pfl_sample *sample, struct pfl_binary *kernel,
                       int (*visit)(void *context, struct pfl_binary *binary, uint64_t offset),
                       void *context)
{
    const struct perflet_sample *given = &sample->record->sample;
    int result = 0;
    for (size_t i = 0; result == 0 && i < 2 * given->branch_stack.nr; i++) {
        const struct perf_branch_entry *branch = &given->branch_stack.entries[i / 2];
        uint64_t address = i % 2 ? branch->to : branch->from;
        const struct pfl_mapping *mapping = pfl_space_find(sample->space, address);
        if (mapping && mapping->binary->kind != PFL_BINARY_MEMORY)
            result = visit(context, mapping->binary, address - mapping->bias);
        else if (address >> 63)
            result = visit(context, kernel, address);
    }

    const struct pfl_mapping *neighbours[2] = {0};
    if (given->addr)
        pfl_space_neighbours(sample->space, given->addr, neighbours);
    for (size_t i = 0; result == 0 && i < PFL_COUNT(neighbours); i++) {
        if (!neighbours[i] || !neighbours[i]->binary->image)
            continue;
        uint64_t key = given->addr - neighbours[i]->bias + PFL_DATA_KEY;
        if (pfl_data_key_address(neighbours[i]->binary->image, key, &(uint64_t){0}))
            result = visit(context, neighbours[i]->binary, key);
    }
    return result;
}

static int want(void *context, struct pfl_binary *binary, uint64_t offset)
{
    struct pfl_operand_sink *sink = context;
    uint64_t hash = pfl_hash(offset) + binary->number;
    if (pfl_map_get(&sink->seen, hash))
        return 0;
    return pfl_map_set(&sink->seen, hash, 1)
               ? pfl_name_cache_want(sink->names, binary, offset, false)
               : -ENOMEM;
}

static int take_sample(struct pfl_sink *base, const struct pfl_sample *sample)
{
    struct pfl_operand_sink *sink = (struct pfl_operand_sink *)base;
    return pfl_operands_visit(sample, sink->kernel, want, sink);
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
