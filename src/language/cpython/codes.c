#include "language/cpython/codes.h"

#include "base/clock.h"

#define LONGEST_UNREAD (500 * PFL_MILLISECOND)
#define LONGEST_DELAY (20 * PFL_MILLISECOND) /* from a sample to its reads, as a rule */

enum {
    LARGEST_HEADER = 256,
    LARGEST_BYTECODE = 1 << 24,
    LARGEST_COPY = 1 << 18, /* of bytecode or a line table */
    MOST_BYTES = 1 << 25,
    MOST_THREAD_COPIES = 512,
    MOST_NAMES = 512,
    AGE_PER_PAUSE = 8,
    PAGE = 4096,
    LARGEST_POOL = 1 << 16,
    SEARCHED_PAGES = 3,
    GENERATOR_FLAGS = 0x20 | 0x80 | 0x200, /* CO_GENERATOR, CO_COROUTINE, CO_ASYNC_GENERATOR */
    LONGEST_PREAMBLE = 64, /* before RETURN_GENERATOR: an instruction for each cell */
};

/* A code object as it is in the process now. */
struct reading {
    uint8_t header[LARGEST_HEADER];
    char name[PFL_PYTHON_LONGEST_TEXT], file[PFL_PYTHON_LONGEST_TEXT];
    uint64_t bytecode, size;
    uint64_t hash;
    struct pfl_code_witness witness;
};

void pfl_python_codes_clear(struct pfl_python_codes *codes)
{
    pfl_arena_free(&codes->arena);
    pfl_map_free(&codes->by_address);
    pfl_vector_free(&codes->bytecodes);
    codes->bytes = 0;
}

bool pfl_python_codes_are_full(const struct pfl_python_codes *codes)
{
    return codes->bytes > MOST_BYTES;
}

/* A program that embeds Python may have its own copy of the type, made by the loader. */
static bool accept_type(struct pfl_python_codes *codes, uint64_t type)
{
    uint64_t name = type + codes->heap.layout->object.length + sizeof(uint64_t);
    if (type != codes->type &&
        (!codes->type_name || !pfl_python_may_point(type) ||
         pfl_language_read_word(codes->heap.process, name) != codes->type_name))
        return false;
    codes->type = type;
    codes->type_name = 0;
    return true;
}

/* The pointers to the file, the names and the line table follow each other. */
static void witness_header(const struct pfl_python_layout *layout, uint64_t address,
                           struct reading *reading)
{
    const uint16_t fields[][2] = {
        {layout->object.type, 8},
        {layout->code.bytecode ?: layout->object.length, 8},
        {layout->code.first_line, 4},
        {layout->code.file, (uint16_t)(layout->code.line_table + 8 - layout->code.file)},
    };
    reading->witness = (struct pfl_code_witness){0};
    for (size_t i = 0; i < PFL_COUNT(fields); i++)
        pfl_code_witness_add(&reading->witness, address + fields[i][0],
                             reading->header + fields[i][0], fields[i][1]);
}

/* Takes the header that has been read, and reads what it points to. False if it is no code. */
static bool read_parts(struct pfl_python_codes *codes, uint64_t address, struct reading *reading)
{
    const struct pfl_python_heap *heap = &codes->heap;
    const struct pfl_python_layout *layout = heap->layout;
    const uint8_t *header = reading->header;
    witness_header(layout, address, reading);
    if (!accept_type(codes, pfl_python_u64(header, layout->object.type)) ||
        !pfl_python_read_text(heap, pfl_python_u64(header, layout->code.name), &reading->witness,
                              reading->name) ||
        !pfl_python_read_text(heap, pfl_python_u64(header, layout->code.file), &reading->witness,
                              reading->file))
        return false;
    if (layout->code.bytecode) {
        uint64_t bytes = pfl_python_u64(header, layout->code.bytecode);
        reading->bytecode = bytes + layout->object.bytes;
        reading->size = pfl_language_read_word(heap->process, bytes + layout->object.length);
    } else {
        reading->bytecode = address + layout->code.size;
        reading->size = 2 * pfl_python_u64(header, layout->object.length);
    }
    const uint64_t traits[] = {
        pfl_hash_bytes(reading->name, strlen(reading->name)),
        pfl_hash_bytes(reading->file, strlen(reading->file)),
        pfl_python_u32(header, layout->code.first_line),
        pfl_python_u64(header, layout->code.line_table),
        reading->bytecode,
        reading->size,
    };
    reading->hash = pfl_hash_bytes(traits, sizeof traits);
    return reading->size && reading->size <= LARGEST_BYTECODE && !(reading->bytecode >> 56);
}

/* NULL on failure. */
static void *keep(struct pfl_python_codes *codes, const void *bytes, size_t size)
{
    codes->bytes += size;
    return pfl_arena_copy(&codes->arena, bytes, size);
}

static uint8_t *keep_from_process(struct pfl_python_codes *codes, uint64_t address, uint64_t size)
{
    if (size > LARGEST_COPY)
        return NULL;
    codes->bytes += (size_t)size;
    uint8_t *bytes = pfl_arena_allocate(&codes->arena, (size_t)size);
    return bytes && pfl_language_read(codes->heap.process, address, (size_t)size, bytes) ? bytes
                                                                                         : NULL;
}

/* Without its table, all of a function has the line 0. */
static bool read_lines(struct pfl_python_codes *codes, const uint8_t *header,
                       struct pfl_python_code *code)
{
    const struct pfl_python_layout *layout = codes->heap.layout;
    uint64_t object = pfl_python_u64(header, layout->code.line_table);
    uint64_t size = pfl_language_read_word(codes->heap.process, object + layout->object.length);
    const uint8_t *table = keep_from_process(codes, object + layout->object.bytes, size);
    uint32_t first_line = table ? pfl_python_u32(header, layout->code.first_line) : 0;
    struct pfl_python_runs runs = {0};
    if (pfl_python_decode_lines(layout->minor, pfl_cursor_over(table, (size_t)size), first_line,
                                &runs))
        code->runs = (struct pfl_python_runs){
            keep(codes, runs.items, runs.count * sizeof *runs.items), runs.count, runs.count};
    pfl_vector_free(&runs);
    return code->runs.items;
}

static struct pfl_python_code *create_code(struct pfl_python_codes *codes, uint64_t address,
                                           const struct reading *reading)
{
    const struct pfl_python_layout *layout = codes->heap.layout;
    const uint8_t *header = reading->header;
    struct pfl_python_code code = {
        .address = address,
        .bytecode = reading->bytecode,
        .size = reading->size,
        .name = keep(codes, reading->name, strlen(reading->name)),
        .file = keep(codes, reading->file, strlen(reading->file)),
        .declaration = pfl_arena_format(&codes->arena, "%s:%u", reading->file,
                                        pfl_python_u32(header, layout->code.first_line)),
        .is_generator = pfl_python_u32(header, layout->code.flags) & GENERATOR_FLAGS,
        .is_shim = strcmp(reading->file, "<shim>") == 0 || strcmp(reading->file, "__init__") == 0,
        .hash = reading->hash,
        .first_read = codes->now,
        .witness = reading->witness,
    };
    if (pfl_python_has_data_stack(layout)) {
        uint64_t slots = (uint64_t)pfl_python_u32(header, layout->code.locals) +
                         pfl_python_u32(header, layout->code.stack_size);
        code.frame_size = layout->frame.locals + slots * sizeof(uint64_t);
        code.short_name = pfl_python_u64(header, layout->code.short_name);
        code.names = pfl_python_u64(header, layout->code.names);
        code.constants = pfl_python_u64(header, layout->code.constants);
        code.opcodes = keep_from_process(codes, code.bytecode, code.size);
    }
    bool is_whole = code.name && code.file && code.declaration && read_lines(codes, header, &code);
    return is_whole ? keep(codes, &code, sizeof code) : NULL;
}

static bool is_current(const struct pfl_python_codes *codes, const struct pfl_python_code *code)
{
    return pfl_map_get_pointer(&codes->by_address, code->address) == code;
}

/* Takes a new reading of `known`, which may be NULL, and returns the code that is there now. */
static struct pfl_python_code *update(struct pfl_python_codes *codes, uint64_t address,
                                      struct pfl_python_code *known, struct reading *reading)
{
    bool is_code = read_parts(codes, address, reading);
    if (is_code && known && known->hash == reading->hash) {
        known->witness = reading->witness;
        return known;
    }
    pfl_map_remove(&codes->by_address, address);
    struct pfl_python_code *code =
        is_code && !pfl_python_codes_are_full(codes) ? create_code(codes, address, reading) : NULL;
    if (!code || !pfl_map_set_pointer(&codes->by_address, address, code))
        return NULL;
    code->doubtful_until = known ? codes->now + LONGEST_DELAY : 0;
    pfl_code_index_add(&codes->bytecodes, code->bytecode, code->size, code);
    return code;
}

/*
 * A freed object keeps its type, but its names may be other strings by now. Its first word, which
 * was its reference count, leads to the next free block of its pool, if there is one.
 */
static bool is_freed(const struct pfl_python_layout *layout, uint64_t address,
                     const uint8_t *header)
{
    uint64_t first = pfl_python_u64(header, 0);
    return (first ^ address) < LARGEST_POOL || (!first && !layout->is_free_threaded);
}

struct pfl_python_code *pfl_python_codes_get(struct pfl_python_codes *codes, uint64_t address)
{
    struct pfl_python_code *code = pfl_map_get_pointer(&codes->by_address, address);
    if (!pfl_python_may_point(address) || (code && codes->now < code->next_read))
        return code;

    /* Code that was freed keeps what was read before, for its last samples. */
    struct reading reading;
    if (!(code && pfl_code_witness_holds(&code->witness, codes->heap.process)) &&
        pfl_language_read(codes->heap.process, address, codes->heap.layout->code.size,
                          reading.header) &&
        !is_freed(codes->heap.layout, address, reading.header))
        code = update(codes, address, code, &reading);
    if (code)
        code->next_read =
            codes->now + 1 +
            PFL_MIN((codes->now - PFL_MIN(code->first_read, codes->now)) / AGE_PER_PAUSE,
                    LONGEST_UNREAD);
    return code;
}

static struct pfl_python_position look_up(const struct pfl_python_codes *codes, uint64_t pointer)
{
    const struct pfl_indexed_code *found =
        pointer % 2 ? NULL : pfl_code_index_nearest(&codes->bytecodes, pointer);
    if (!found || pointer - found->start > found->size || !is_current(codes, found->code))
        return (struct pfl_python_position){0};
    return (struct pfl_python_position){found->code, pointer - found->start};
}

struct pfl_python_position pfl_python_codes_find(struct pfl_python_codes *codes, uint64_t pointer)
{
    struct pfl_python_position position = look_up(codes, pointer);
    if (!position.code || pfl_python_codes_get(codes, position.code->address) == position.code)
        return position;
    return look_up(codes, pointer);
}

void pfl_python_codes_search(struct pfl_python_codes *codes, uint64_t pointer)
{
    const struct pfl_python_layout *layout = codes->heap.layout;
    uint64_t end = pointer & ~UINT64_C(7);
    if (!pfl_python_has_data_stack(layout) || pointer % 2 || !pfl_python_may_point(end))
        return;
    for (int pages = 0; pages < SEARCHED_PAGES; pages++) {
        uint64_t words[PAGE / sizeof(uint64_t)];
        uint64_t start = (end - 1) & ~(uint64_t)(PAGE - 1);
        if (!pfl_language_read(codes->heap.process, start, (size_t)(end - start), words))
            return;
        for (; end > start; end -= sizeof *words) {
            if (words[(end - start) / sizeof *words - 1] != codes->type)
                continue;
            uint64_t address = end - sizeof *words - layout->object.type;
            pfl_python_codes_locate(codes, pfl_python_codes_get(codes, address), 0);
            return;
        }
    }
}

/* The copies are in an array that begins with its length. */
static void add_thread_copy(struct pfl_python_codes *codes, struct pfl_python_code *code,
                            uint64_t pointer)
{
    const struct pfl_python_heap *heap = &codes->heap;
    uint64_t array =
        pfl_language_read_word(heap->process, code->address + heap->layout->code.copies);
    uint64_t length = pfl_language_read_word(heap->process, array);
    uint64_t copies[MOST_THREAD_COPIES];
    size_t count = (size_t)PFL_MIN(length, MOST_THREAD_COPIES);
    if (!pfl_language_read(heap->process, array + sizeof length, count * sizeof *copies, copies))
        return;
    for (size_t i = 0; i < count; i++)
        if (pfl_python_may_point(copies[i]) && pointer - copies[i] < code->size)
            pfl_code_index_add(&codes->bytecodes, copies[i], code->size, code);
}

struct pfl_python_position pfl_python_codes_locate(struct pfl_python_codes *codes,
                                                   struct pfl_python_code *code, uint64_t pointer)
{
    if (!code)
        return (struct pfl_python_position){0};
    const struct pfl_python_code *owner = look_up(codes, code->bytecode).code;
    if (!owner || owner->bytecode != code->bytecode)
        pfl_code_index_add(&codes->bytecodes, code->bytecode, code->size, code);
    if (pointer - code->bytecode < code->size)
        return (struct pfl_python_position){code, pointer - code->bytecode};
    if (pointer + 2 == code->bytecode) /* in 3.11 and 3.12, before its first instruction */
        return (struct pfl_python_position){code, 0};

    if (pointer && codes->heap.layout->code.copies && look_up(codes, pointer).code != code)
        add_thread_copy(codes, code, pointer);
    struct pfl_python_position position = look_up(codes, pointer);
    return position.code == code ? position : (struct pfl_python_position){0};
}

bool pfl_python_codes_has_returned(const struct pfl_python_codes *codes,
                                   struct pfl_python_position position)
{
    const struct pfl_python_layout *layout = codes->heap.layout;
    const struct pfl_python_code *code = position.code;
    uint8_t opcode =
        code->opcodes && position.offset < code->size ? code->opcodes[position.offset] : 0;
    return opcode &&
           (opcode == layout->opcode.return_value || opcode == layout->opcode.return_const ||
            opcode == layout->opcode.return_generator);
}

bool pfl_python_codes_is_in_generator(const struct pfl_python_codes *codes,
                                      struct pfl_python_position position)
{
    const struct pfl_python_code *code = position.code;
    if (!code->is_generator || !code->opcodes || position.offset > LONGEST_PREAMBLE)
        return code->is_generator;
    for (uint64_t offset = 0; offset < position.offset; offset += 2)
        if (code->opcodes[offset] == codes->heap.layout->opcode.return_generator)
            return true;
    return false;
}

static bool is_in_tuple(const struct pfl_python_heap *heap, uint64_t tuple, uint64_t object)
{
    uint64_t items[MOST_NAMES];
    uint64_t length = pfl_language_read_word(heap->process, tuple + heap->layout->object.length);
    size_t count = (size_t)PFL_MIN(length, MOST_NAMES);
    if (!pfl_language_read(heap->process, tuple + heap->layout->object.items, count * sizeof *items,
                           items))
        return false;
    while (count && items[count - 1] != object)
        count--;
    return count;
}

/* Names are interned, so equal ones are one object. */
bool pfl_python_codes_refers_to(const struct pfl_python_codes *codes,
                                const struct pfl_python_code *code,
                                const struct pfl_python_code *other)
{
    return is_in_tuple(&codes->heap, code->names, other->short_name) ||
           (strchr(other->name, '<') && is_in_tuple(&codes->heap, code->constants, other->address));
}

static uint64_t frame_at(const struct pfl_python_codes *codes, const struct pfl_python_code *code,
                         uint32_t line)
{
    const struct perflet_frame frame = {
        .function = code->name, .file = code->file, .line = line, .declaration = code->declaration};
    return code->is_shim ? 0 : pfl_language_frame(codes->heap.process, &frame);
}

uint64_t pfl_python_codes_lineless_frame(const struct pfl_python_codes *codes,
                                         const struct pfl_python_code *code)
{
    return frame_at(codes, code, 0);
}

uint64_t pfl_python_codes_frame(struct pfl_python_codes *codes, struct pfl_python_position position)
{
    const struct pfl_python_runs *runs = &position.code->runs;
    struct pfl_python_run *run = &runs->items[pfl_vector_count_up_to(runs, position.offset) - 1];
    if (!run->frame)
        run->frame = frame_at(codes, position.code, run->line);
    return run->frame;
}
