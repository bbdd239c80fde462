#include "language/v8/heap.h"

#include <errno.h>

enum {
    FIRST_NONSTRING_TYPE = 128,
    LONGEST_ARRAY = 4 << 20,

    /* Costs are in bytes, of which a system call takes as long as a page. */
    CALL_COST = 4 << 10,
    SAMPLE_ALLOWANCE = 1 << 20,
    MOST_DEBT = 128 << 20,
};

void pfl_v8_heap_begin_sample(struct pfl_v8_heap *heap)
{
    heap->debt -= PFL_MIN(heap->debt, SAMPLE_ALLOWANCE);
}

bool pfl_v8_heap_charge(struct pfl_v8_heap *heap, uint64_t bytes)
{
    heap->debt += bytes;
    return heap->debt <= MOST_DEBT;
}

void pfl_v8_heap_forget(struct pfl_v8_heap *heap)
{
    pfl_map_free(&heap->types);
    pfl_arena_free(&heap->arena);
    heap->kept_bytes = 0;
}

void *pfl_v8_heap_keep(struct pfl_v8_heap *heap, size_t count, size_t size)
{
    heap->kept_bytes += count * size;
    return pfl_arena_allocate(&heap->arena, count * size);
}

size_t pfl_v8_heap_read_ranges(struct pfl_v8_heap *heap, const struct pfl_read_range *ranges,
                               size_t count, void *into)
{
    if (heap->debt > MOST_DEBT)
        return 0;
    ssize_t got = pfl_language_read_ranges(heap->process, ranges, count, into);
    size_t size = (size_t)PFL_MAX(got, 0);
    heap->has_ended = got == -ESRCH;
    heap->debt += CALL_COST + size;
    return size;
}

uint64_t pfl_v8_heap_word(struct pfl_v8_heap *heap, uint64_t pointer, uint64_t offset)
{
    uint64_t word;
    return pfl_v8_is_pointer(pointer) &&
                   pfl_v8_heap_read(heap, pfl_v8_field_address(pointer, offset), sizeof word, &word)
               ? word
               : 0;
}

/* The maps of the types that matter never move. Their own map is one that is its own map too. */
static bool instance_type_of(struct pfl_v8_heap *heap, uint64_t map, unsigned *type)
{
    uint64_t known = pfl_map_get(&heap->types, map);
    if (!known) {
        uint64_t meta_map = pfl_v8_heap_word(heap, map, 0);
        if (!meta_map || pfl_v8_heap_word(heap, meta_map, 0) != meta_map)
            return false;
        known = (pfl_v8_heap_word(heap, map, PFL_V8_MAP_TYPE) & UINT16_MAX) + 1;
        heap->kept_bytes += 2 * sizeof(struct pfl_map_slot);
        pfl_map_set(&heap->types, map, known);
    }
    *type = (unsigned)known - 1;
    return true;
}

enum pfl_v8_type pfl_v8_heap_object(struct pfl_v8_heap *heap, uint64_t pointer,
                                    struct pfl_v8_object *object)
{
    *object = (struct pfl_v8_object){.pointer = pointer};
    struct pfl_read_range range = {pfl_v8_field_address(pointer, 0), sizeof object->bytes};
    if (!pfl_v8_is_pointer(pointer) || !pfl_v8_heap_read_ranges(heap, &range, 1, object->bytes) ||
        !instance_type_of(heap, pfl_v8_field(object, 0), &object->instance_type))
        return PFL_V8_OTHER;
    if (object->instance_type < FIRST_NONSTRING_TYPE)
        return object->type = PFL_V8_STRING;
    for (enum pfl_v8_type type = 0; type < PFL_V8_TYPES; type++)
        if (heap->layout->instance_types[type] == object->instance_type)
            object->type = type;
    return object->type;
}

bool pfl_v8_heap_read_near(struct pfl_v8_heap *heap, const struct pfl_v8_object *object,
                           uint64_t address, size_t size, void *into)
{
    struct pfl_cursor known = pfl_cursor_from(pfl_cursor_over(object->bytes, sizeof object->bytes),
                                              address - pfl_v8_field_address(object->pointer, 0));
    if (size > pfl_cursor_left(&known))
        return pfl_v8_heap_read(heap, address, size, into);
    pfl_cursor_copy(&known, into, size);
    return true;
}

bool pfl_v8_heap_bytes(struct pfl_v8_heap *heap, uint64_t pointer, pfl_v8_bytes *bytes)
{
    struct pfl_v8_object array;
    enum pfl_v8_type type = pfl_v8_heap_object(heap, pointer, &array);
    size_t start =
        type == PFL_V8_BYTECODE ? heap->layout->version.bytecode_start : PFL_V8_ARRAY_ITEMS;
    size_t length = (uint32_t)pfl_v8_integer(pfl_v8_field(&array, PFL_V8_ARRAY_LENGTH));
    bytes->count = 0;
    if ((type != PFL_V8_BYTES && type != PFL_V8_TRUSTED_BYTES && type != PFL_V8_BYTECODE) ||
        length > LONGEST_ARRAY || !pfl_vector_reserve(bytes, length + 1))
        return false;
    if (!pfl_v8_heap_read_near(heap, &array, pfl_v8_field_address(pointer, start), length,
                               bytes->items))
        return false;
    bytes->count = length;
    return true;
}
