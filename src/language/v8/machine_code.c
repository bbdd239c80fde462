#include "language/v8/machine_code.h"

#include "language/v8/bytecode.h"
#include "language/v8/maglev.h"

enum {
    CODE_KIND = 15, /* of its flags */
    REGEXP_KIND = 3,
    INLINING_SIZE = 16,
    MOST_INLININGS = 4096,
    LARGEST_CODE = 64 << 20,
};

static const struct pfl_v8_function *function_at(struct pfl_v8_code_reader *reader,
                                                 uint64_t pointer)
{
    struct pfl_v8_object shared;
    pfl_v8_heap_object(&reader->heap, pointer, &shared);
    return pfl_v8_functions_get(&reader->functions, &reader->heap, &shared);
}

/* Each has the place of its call, and the index of its function among the literals or else -1. */
static bool read_inlinings(struct pfl_v8_code *code, struct pfl_v8_code_reader *reader,
                           const struct pfl_v8_deoptimisation *data)
{
    struct pfl_v8_heap *heap = &reader->heap;
    if (!pfl_v8_heap_bytes(heap, data->inlinings, &reader->table))
        return false;
    size_t count = reader->table.count / INLINING_SIZE;
    if (count > MOST_INLININGS ||
        !(code->inlinings = pfl_v8_heap_keep(heap, count, sizeof *code->inlinings)))
        return false;

    struct pfl_cursor table = pfl_cursor_over(reader->table.items, reader->table.count);
    for (; code->inlining_count < count; code->inlining_count++) {
        struct pfl_v8_inlining *inlining = &code->inlinings[code->inlining_count];
        inlining->call = pfl_v8_place_of(pfl_cursor_u64(&table));
        int32_t index = (int32_t)pfl_cursor_u64(&table);
        inlining->function =
            index < 0
                ? code->function
                : function_at(reader, pfl_v8_deoptimisation_literal(data, heap, (uint32_t)index));
        if (!inlining->function || inlining->call.inlining >= (int32_t)code->inlining_count)
            return false;
    }
    return true;
}

static bool read_places(struct pfl_v8_code *code, struct pfl_v8_code_reader *reader,
                        const struct pfl_v8_object *object,
                        const struct pfl_v8_deoptimisation *data)
{
    const struct pfl_v8_version *version = &reader->heap.layout->version;
    code->shared = data->shared;
    code->function = function_at(reader, data->shared);
    code->exits_start = data->exits_start;
    code->exit_count = (uint32_t)data->exits.count;
    code->exit_calls = pfl_v8_heap_keep(&reader->heap, code->exit_count, sizeof *code->exit_calls);
    if (!code->function || !code->exit_calls)
        return false;
    if (code->tier == PFL_V8_MAGLEV && version->translation_operands)
        return pfl_v8_maglev_read(code, reader, data);

    for (size_t i = 0; code->tier == PFL_V8_TURBOFAN && i < code->exit_count; i++)
        code->exit_calls[i] = (uint32_t)PFL_MAX(pfl_v8_integer(data->exits.items[i].pc), 0);
    return read_inlinings(code, reader, data) &&
           pfl_v8_code_read_rows(code, reader, pfl_v8_field(object, version->code_positions));
}

static bool read_optimised(struct pfl_v8_code *code, struct pfl_v8_code_reader *reader,
                           const struct pfl_v8_object *object)
{
    struct pfl_v8_deoptimisation data = {0};
    uint64_t pointer = pfl_v8_field(object, reader->heap.layout->version.code_data);
    bool is_read = pfl_v8_deoptimisation_read(&data, &reader->heap, pointer) &&
                   read_places(code, reader, object, &data);
    pfl_vector_free(&data.exits);
    return is_read;
}

enum pfl_v8_tier pfl_v8_machine_code_tier(const struct pfl_v8_heap *heap,
                                          const struct pfl_v8_object *object)
{
    const struct pfl_v8_version *version = &heap->layout->version;
    unsigned kind = pfl_v8_field(object, version->code_flags) & CODE_KIND;
    static const enum pfl_v8_tier tiers[] = {PFL_V8_BASELINE, PFL_V8_MAGLEV, PFL_V8_TURBOFAN};
    if (kind - version->baseline_kind < PFL_COUNT(tiers))
        return tiers[kind - version->baseline_kind];
    return kind == REGEXP_KIND ? PFL_V8_REGEXP : PFL_V8_STUB;
}

struct pfl_v8_code *pfl_v8_machine_code_read(struct pfl_v8_code_reader *reader,
                                             const struct pfl_v8_object *object, uint64_t shared)
{
    const struct pfl_v8_version *version = &reader->heap.layout->version;
    enum pfl_v8_tier tier = pfl_v8_machine_code_tier(&reader->heap, object);
    struct pfl_v8_code *code = pfl_v8_code_create(&reader->heap, tier, object->pointer);
    if (!code)
        return NULL;
    code->start = pfl_v8_field(object, PFL_V8_CODE_START);
    code->size = (uint32_t)pfl_v8_field(object, version->code_size);
    bool is_optimised = tier == PFL_V8_MAGLEV || tier == PFL_V8_TURBOFAN;
    if (code->size > LARGEST_CODE ||
        (tier == PFL_V8_BASELINE && !pfl_v8_baseline_read(code, reader, object, shared)) ||
        (is_optimised && !read_optimised(code, reader, object)))
        return NULL;
    return code;
}
