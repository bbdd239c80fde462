#include "language/v8/maglev.h"

#include "language/v8/bytecode.h"
#include "language/v8/translation.h"

enum {
    LARGEST_CODE = 4 << 20,
    SAFEPOINT_HEADER = 16,
    MOST_SAFEPOINTS = 1 << 16,
    MOST_INLININGS = 4096,
    TRANSLATION_COST = 1024,
};

/* The last byte of a call or a check, and its exit. */
struct maglev_point {
    uint64_t offset;
    uint32_t exit;
};

struct maglev_reading {
    struct pfl_v8_code *code;
    struct pfl_v8_code_reader *reader;
    const struct pfl_v8_deoptimisation *data;
    pfl_v8_bytes translations;
    PFL_VECTOR(struct maglev_point) points;
    PFL_VECTOR(struct pfl_v8_inlining) inlinings;
    struct pfl_map inlining_numbers; /* by a hash of each: its index + 1 */
    struct pfl_map bytecodes;        /* by literal */
};

/* A check is a long jump to an exit. Other bytes hardly ever look like one. */
static bool find_checks(struct maglev_reading *reading, const uint8_t *bytes)
{
    const struct pfl_v8_code *code = reading->code;
    for (uint64_t end = 6; end <= PFL_MIN(code->exits_start, code->size); end++) {
        const uint8_t *at = bytes + end;
        if (at[-1] || (at[-5] != 0xe9 && (at[-6] != 0x0f || at[-5] >> 4 != 8)))
            continue;
        struct pfl_cursor displacement = pfl_cursor_over(at - 4, 4);
        uint64_t distance = end + pfl_cursor_u32(&displacement) - code->exits_start;
        uint64_t exit = distance / PFL_V8_EXIT_SIZE;
        if (distance % PFL_V8_EXIT_SIZE == 0 && exit < code->exit_count &&
            !pfl_vector_push(&reading->points, (struct maglev_point){end - 1, (uint32_t)exit}))
            return false;
    }
    return true;
}

static uint32_t take_number(struct pfl_cursor *table, unsigned size)
{
    uint32_t number = 0;
    pfl_cursor_copy(table, &number, PFL_MIN(size, sizeof number));
    return number;
}

/* Safepoints follow the instructions. Each has a return address, and its exit's number + 1. */
static bool find_calls(struct maglev_reading *reading, struct pfl_cursor header)
{
    struct pfl_v8_code *code = reading->code;
    pfl_v8_bytes *bytes = &reading->reader->table;
    pfl_cursor_u32(&header);
    size_t count = pfl_cursor_u32(&header);
    uint32_t form = pfl_cursor_u32(&header);
    unsigned pc_size = form >> 4 & 7;
    unsigned exit_size = form >> 7 & 7;
    size_t entry_size = 2 * pc_size + exit_size + 1 + (form >> 1 & 7);
    if (!(form & 1)) /* none has an exit */
        return true;
    if (count > MOST_SAFEPOINTS || !pfl_vector_reserve(bytes, count * entry_size) ||
        !pfl_v8_heap_read(&reading->reader->heap, code->start + code->size + SAFEPOINT_HEADER,
                          count * entry_size, bytes->items))
        return false;

    for (size_t i = 0; i < count; i++) {
        struct pfl_cursor entry = pfl_cursor_over(bytes->items + i * entry_size, entry_size);
        uint32_t pc = take_number(&entry, pc_size);
        uint32_t exit = take_number(&entry, exit_size) - 1;
        if (!pc || exit >= code->exit_count)
            continue;
        code->exit_calls[exit] = pc;
        if (!pfl_vector_push(&reading->points, (struct maglev_point){pc - 1, exit}))
            return false;
    }
    return true;
}

static bool find_points(struct maglev_reading *reading)
{
    const struct pfl_v8_code *code = reading->code;
    pfl_v8_bytes *bytes = &reading->reader->instructions;
    size_t size = (size_t)code->size + SAFEPOINT_HEADER;
    if (size > LARGEST_CODE || !pfl_vector_reserve(bytes, size) ||
        !pfl_v8_heap_read(&reading->reader->heap, code->start, size, bytes->items) ||
        !find_checks(reading, bytes->items) ||
        !find_calls(reading, pfl_cursor_over(bytes->items + code->size, SAFEPOINT_HEADER)))
        return false;
    pfl_vector_sort_by_key(&reading->points);
    return true;
}

static struct pfl_v8_code *bytecode_of(struct maglev_reading *reading, uint32_t literal)
{
    struct pfl_v8_code *bytecode = pfl_map_get_pointer(&reading->bytecodes, literal);
    if (bytecode)
        return bytecode;
    bytecode = pfl_v8_bytecode_read(
        reading->reader,
        pfl_v8_deoptimisation_literal(reading->data, &reading->reader->heap, literal), 0);
    return bytecode && pfl_map_set_pointer(&reading->bytecodes, literal, bytecode) ? bytecode
                                                                                   : NULL;
}

/* The index of the inlining of that function at that place, or -1. */
static int32_t add_inlining(struct maglev_reading *reading, const struct pfl_v8_function *function,
                            struct pfl_v8_place call)
{
    uint64_t words[] = {(uintptr_t)function, (uint64_t)call.position, (uint64_t)call.inlining};
    uint64_t key = pfl_hash_bytes(words, sizeof words);
    uint64_t number = pfl_map_get(&reading->inlining_numbers, key);
    if (number)
        return (int32_t)number - 1;
    bool is_added =
        reading->inlinings.count < MOST_INLININGS &&
        pfl_vector_push(&reading->inlinings, (struct pfl_v8_inlining){function, call}) &&
        pfl_map_set(&reading->inlining_numbers, key, reading->inlinings.count);
    return is_added ? (int32_t)reading->inlinings.count - 1 : -1;
}

static bool find_place(struct maglev_reading *reading, uint32_t exit, struct pfl_v8_place *place)
{
    struct pfl_v8_heap *heap = &reading->reader->heap;
    struct pfl_v8_translated_frame frames[PFL_V8_DEEPEST_INLINING];
    size_t count = pfl_v8_translation_read(
        pfl_cursor_over(reading->translations.items, reading->translations.count),
        (uint32_t)pfl_v8_integer(reading->data->exits.items[exit].translation),
        heap->layout->version.translation_operands, frames);
    *place = PFL_V8_NOWHERE;
    for (size_t i = 0; i < count; i++) {
        struct pfl_v8_code *bytecode = bytecode_of(reading, frames[i].literal);
        if (!bytecode || (!i && bytecode->shared != reading->code->shared) ||
            (i && (place->inlining = add_inlining(reading, bytecode->function, *place)) < 0))
            return false;
        place->position =
            pfl_v8_code_place(bytecode, (uint64_t)frames[i].bytecode_offset)->position;
    }
    return count > 0 && pfl_v8_heap_charge(heap, TRANSLATION_COST);
}

/* The later place, or else its caller in the innermost function that both are in. */
static struct pfl_v8_place place_between(const struct pfl_v8_inlining *inlinings,
                                         struct pfl_v8_place earlier, struct pfl_v8_place later)
{
    while (earlier.inlining != later.inlining) {
        struct pfl_v8_place *inner = earlier.inlining > later.inlining ? &earlier : &later;
        *inner = inlinings[inner->inlining].call;
    }
    return later;
}

static bool make_rows(struct maglev_reading *reading)
{
    struct pfl_v8_code *code = reading->code;
    struct pfl_v8_heap *heap = &reading->reader->heap;
    struct pfl_v8_row last = {UINT64_MAX, PFL_V8_NOWHERE};
    code->rows = pfl_v8_heap_keep(heap, 2 * reading->points.count + 1, sizeof *code->rows);
    if (!code->rows)
        return false;
    pfl_vector_each (point, &reading->points) {
        struct pfl_v8_row row = {.offset = point->offset};
        if (!find_place(reading, point->exit, &row.place))
            return false;
        code->rows[code->row_count++] = (struct pfl_v8_row){
            last.offset + 1, place_between(reading->inlinings.items, last.place, row.place)};
        code->rows[code->row_count++] = last = row;
    }
    code->rows[code->row_count++] = (struct pfl_v8_row){last.offset + 1, PFL_V8_NOWHERE};

    size_t count = reading->inlinings.count;
    code->inlinings = pfl_v8_heap_keep(heap, count, sizeof *code->inlinings);
    for (; code->inlinings && code->inlining_count < count; code->inlining_count++)
        code->inlinings[code->inlining_count] = reading->inlinings.items[code->inlining_count];
    return code->inlinings != NULL;
}

bool pfl_v8_maglev_read(struct pfl_v8_code *code, struct pfl_v8_code_reader *reader,
                        const struct pfl_v8_deoptimisation *data)
{
    struct maglev_reading reading = {.code = code, .reader = reader, .data = data};
    bool is_read = pfl_v8_heap_bytes(&reader->heap, data->translations, &reading.translations) &&
                   find_points(&reading) && make_rows(&reading);
    pfl_vector_free(&reading.translations);
    pfl_vector_free(&reading.points);
    pfl_vector_free(&reading.inlinings);
    pfl_map_free(&reading.inlining_numbers);
    pfl_map_free(&reading.bytecodes);
    return is_read;
}
