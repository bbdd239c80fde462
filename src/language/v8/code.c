#include "language/v8/code.h"

struct pfl_v8_code *pfl_v8_code_create(struct pfl_v8_heap *heap, enum pfl_v8_tier tier,
                                       uint64_t object)
{
    struct pfl_v8_code *code = pfl_v8_heap_keep(heap, 1, sizeof *code);
    if (code)
        *code = (struct pfl_v8_code){
            .tier = tier, .object = object, .entry = PFL_V8_NOWHERE, .known_since = UINT64_MAX};
    return code;
}

/* A source position has a flag, 30 bits of position + 1 and 16 of inlining + 1. */
struct pfl_v8_place pfl_v8_place_of(uint64_t bits)
{
    if (bits & 1) /* it is in V8's own sources */
        return PFL_V8_NOWHERE;
    return (struct pfl_v8_place){(int32_t)(bits >> 1 & 0x3fffffff) - 1,
                                 (int32_t)(bits >> 31 & 0xffff) - 1, 0};
}

static uint64_t take_zigzag(struct pfl_cursor *table)
{
    uint64_t bits = pfl_cursor_uleb(table);
    return bits >> 1 ^ -(bits & 1);
}

/* A row has the differences of offset and of position; the first one's sign marks a statement. */
bool pfl_v8_code_read_rows(struct pfl_v8_code *code, struct pfl_v8_code_reader *reader,
                           uint64_t pointer)
{
    if (!pfl_v8_heap_bytes(&reader->heap, pointer, &reader->table))
        return true;
    size_t numbers = 0;
    pfl_vector_each (byte, &reader->table)
        numbers += *byte < 0x80;
    code->rows = pfl_v8_heap_keep(&reader->heap, numbers / 2, sizeof *code->rows);

    struct pfl_cursor table = pfl_cursor_over(reader->table.items, reader->table.count);
    int64_t offset = -1; /* the function's entry */
    uint64_t bits = 0;
    while (code->rows && code->row_count < numbers / 2) {
        int32_t step = (int32_t)take_zigzag(&table);
        offset += step < 0 ? ~step : step;
        bits += take_zigzag(&table);
        code->rows[code->row_count++] =
            (struct pfl_v8_row){(uint64_t)PFL_MAX(offset, 0), pfl_v8_place_of(bits)};
    }
    return code->rows && !table.failed;
}

struct pfl_v8_place *pfl_v8_code_place(struct pfl_v8_code *code, uint64_t offset)
{
    uint64_t exit = (offset + 1 - code->exits_start) / PFL_V8_EXIT_SIZE;
    if (exit < code->exit_count)
        offset = (uint64_t)code->exit_calls[exit] - 1;
    size_t count = offset < code->size
                       ? pfl_count_up_to(code->rows, code->row_count, sizeof *code->rows, offset)
                       : 0;
    return count ? &code->rows[count - 1].place : &code->entry;
}

void pfl_v8_code_add_frames(struct pfl_v8_code *code, uint64_t offset,
                            struct pfl_language_process *process, const struct pfl_chain *chain,
                            size_t entry)
{
    struct pfl_v8_place *place = pfl_v8_code_place(code, offset);
    while (place) {
        struct pfl_v8_inlining *inlining = (size_t)place->inlining < code->inlining_count
                                               ? &code->inlinings[place->inlining]
                                               : NULL;
        if (!place->frame)
            place->frame = pfl_v8_function_frame(inlining ? inlining->function : code->function,
                                                 place->position, process);
        pfl_splice_edit(process->splice, chain, entry, PFL_EDIT_ADD, place->frame);
        place = inlining ? &inlining->call : NULL;
    }
}
