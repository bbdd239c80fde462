#include "language/v8/deoptimisation.h"

enum {
    WRAPPER_SHARED = 8,
    WEAK = 2,         /* the bit that marks a weak pointer */
    EXIT_HEADING = 3, /* items before the exits: their start, and the counts of their two kinds */
    MOST_EXITS = 1 << 15,
};

static uint64_t item_offset(uint64_t index)
{
    return PFL_V8_ARRAY_ITEMS + index * PFL_V8_WORD;
}

bool pfl_v8_deoptimisation_read(struct pfl_v8_deoptimisation *data, struct pfl_v8_heap *heap,
                                uint64_t pointer)
{
    const struct pfl_v8_version *version = &heap->layout->version;
    struct pfl_v8_object array;
    struct pfl_v8_object shared;
    pfl_v8_heap_object(heap, pointer, &array);
    data->translations = pfl_v8_field(&array, item_offset(0));
    data->literals = pfl_v8_field(&array, item_offset(version->data_literals));
    data->shared = pfl_v8_field(&array, item_offset(version->data_shared));
    data->inlinings = pfl_v8_field(&array, item_offset(version->data_inlinings));
    data->exits_start =
        (uint32_t)pfl_v8_integer(pfl_v8_field(&array, item_offset(version->data_exits)));
    if (heap->layout->instance_types[PFL_V8_SHARED_WRAPPER] &&
        pfl_v8_heap_object(heap, data->shared, &shared) == PFL_V8_SHARED_WRAPPER)
        data->shared = pfl_v8_field(&shared, WRAPPER_SHARED);

    uint32_t first = version->data_exits + EXIT_HEADING;
    uint32_t length = (uint32_t)pfl_v8_integer(pfl_v8_field(&array, PFL_V8_ARRAY_LENGTH));
    size_t count = (length - first) / (sizeof(struct pfl_v8_exit) / PFL_V8_WORD);
    if (count > MOST_EXITS || !pfl_vector_reserve(&data->exits, count))
        return false;
    data->exits.count = count;
    return !count || pfl_v8_heap_read(heap, pfl_v8_field_address(pointer, item_offset(first)),
                                      count * sizeof *data->exits.items, data->exits.items);
}

uint64_t pfl_v8_deoptimisation_literal(const struct pfl_v8_deoptimisation *data,
                                       struct pfl_v8_heap *heap, uint32_t index)
{
    return pfl_v8_heap_word(heap, data->literals, item_offset(index)) & ~(uint64_t)WEAK;
}
