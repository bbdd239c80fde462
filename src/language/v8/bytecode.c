#include "language/v8/bytecode.h"

enum {
    INTERPRETER_DATA_BYTECODE = 8,
    PREFIX_BYTECODES = 4, /* the first ones widen the next's operands: the odd ones fourfold */
};

/* Baseline code, and then InterpreterData, may stand between a function and its bytecode. */
static bool find_bytecode(struct pfl_v8_heap *heap, uint64_t data, struct pfl_v8_object *object)
{
    if (pfl_v8_heap_object(heap, data, object) == PFL_V8_CODE)
        pfl_v8_heap_object(heap, pfl_v8_field(object, heap->layout->version.code_data), object);
    if (object->type == PFL_V8_INTERPRETER_DATA)
        pfl_v8_heap_object(heap, pfl_v8_field(object, INTERPRETER_DATA_BYTECODE), object);
    return object->type == PFL_V8_BYTECODE;
}

/* Sets the function and the rows. `expected` leads to the bytecode that it must have, or is 0. */
static bool read_function(struct pfl_v8_code *code, struct pfl_v8_code_reader *reader,
                          uint64_t expected, struct pfl_v8_object *bytecode)
{
    struct pfl_v8_heap *heap = &reader->heap;
    struct pfl_v8_object shared;
    struct pfl_v8_object other;
    if (pfl_v8_heap_object(heap, code->shared, &shared) != PFL_V8_SHARED ||
        !find_bytecode(heap, pfl_v8_field(&shared, PFL_V8_SHARED_DATA), bytecode))
        return false;
    if (expected && expected != bytecode->pointer &&
        !(find_bytecode(heap, expected, &other) && other.pointer == bytecode->pointer))
        return false;
    code->function = pfl_v8_functions_get(&reader->functions, heap, &shared);
    return code->function &&
           pfl_v8_code_read_rows(code, reader,
                                 pfl_v8_field(bytecode, heap->layout->version.bytecode_positions));
}

struct pfl_v8_code *pfl_v8_bytecode_read(struct pfl_v8_code_reader *reader, uint64_t shared,
                                         uint64_t expected)
{
    struct pfl_v8_object bytecode;
    struct pfl_v8_code *code =
        shared ? pfl_v8_code_create(&reader->heap, PFL_V8_INTERPRETED, 0) : NULL;
    if (!code)
        return NULL;
    code->shared = shared;
    if (!read_function(code, reader, expected, &bytecode))
        return NULL;
    code->object = bytecode.pointer;
    code->size = (uint32_t)pfl_v8_integer(pfl_v8_field(&bytecode, PFL_V8_ARRAY_LENGTH));
    return code;
}

/* The size of the bytecode at an offset, with its prefix; 0 if there is none. */
static size_t bytecode_size(const struct pfl_v8_layout *layout, const pfl_v8_bytes *bytecodes,
                            size_t offset)
{
    if (offset >= bytecodes->count)
        return 0;
    const uint8_t *at = bytecodes->items + offset;
    if (at[0] >= PREFIX_BYTECODES)
        return layout->bytecode_sizes[0][at[0]];
    return offset + 1 < bytecodes->count ? 1U + layout->bytecode_sizes[1 + at[0] % 2][at[1]] : 0;
}

/*
 * Turns the rows' offsets in the bytecode into those in the machine code. The table has the length
 * of the prologue, and then that of each bytecode's instructions. Rows that cannot be are dropped.
 */
static void translate_rows(struct pfl_v8_code *code, const struct pfl_v8_code_reader *reader)
{
    struct pfl_cursor lengths = pfl_cursor_over(reader->table.items, reader->table.count);
    uint64_t machine_offset = code->prologue_end = (uint32_t)pfl_cursor_uleb(&lengths);
    size_t offset = 0;
    size_t size = 1;
    for (size_t i = 0; i < code->row_count; i++) {
        while (offset < code->rows[i].offset && size && !lengths.failed) {
            size = bytecode_size(reader->heap.layout, &reader->instructions, offset);
            offset += size;
            machine_offset += pfl_cursor_uleb(&lengths);
        }
        if (offset != code->rows[i].offset)
            code->row_count = 0;
        code->rows[i].offset = machine_offset;
    }
}

bool pfl_v8_baseline_read(struct pfl_v8_code *code, struct pfl_v8_code_reader *reader,
                          const struct pfl_v8_object *object, uint64_t shared)
{
    struct pfl_v8_heap *heap = &reader->heap;
    const struct pfl_v8_version *version = &heap->layout->version;
    struct pfl_v8_object bytecode;
    uint64_t expected = pfl_v8_field(object, version->code_data);
    code->shared = shared;
    if (!expected || !read_function(code, reader, expected, &bytecode) ||
        !pfl_v8_heap_bytes(heap, bytecode.pointer, &reader->instructions) ||
        !pfl_v8_heap_bytes(heap, pfl_v8_field(object, version->code_positions), &reader->table))
        return false;
    translate_rows(code, reader);
    return true;
}
