#include "language/hotspot/code_cache.h"

enum {
    MOST_HEAPS = 8,
    FREE_SEGMENT = 0xff,
    MOST_MAP_READS = 256,
    HEADER_SIZE = 128, /* of a block, and as much of its blob as all kinds have */
    LONGEST_NAME = 80,
};

static const struct {
    const char *name;
    enum pfl_hotspot_blob_kind kind;
} kinds[] = {
    {"nmethod", PFL_BLOB_METHOD},
    {"native nmethod", PFL_BLOB_METHOD},
    {"Interpreter", PFL_BLOB_INTERPRETER},
    {"vtable chunks", PFL_BLOB_DISPATCH},
    {"InlineCacheBuffer", PFL_BLOB_DISPATCH},
    {"I2C/C2I adapters", PFL_BLOB_ADAPTER},
    {"MethodHandles adapters", PFL_BLOB_ADAPTER},
};

void pfl_hotspot_code_cache_find(struct pfl_hotspot *vm)
{
    const struct pfl_hotspot_layout *layout = &vm->layout;
    const struct pfl_language_process *process = vm->process;
    uint64_t call_stub_return =
        pfl_hotspot_read_field(process, 0, layout->statics.call_stub_return);
    uint64_t array = pfl_hotspot_read_field(process, 0, layout->statics.heaps);
    uint64_t count = pfl_hotspot_read_field(process, array, layout->array.length);
    uint64_t items = pfl_hotspot_read_field(process, array, layout->array.data);
    uint64_t heaps[MOST_HEAPS];
    if (count > MOST_HEAPS ||
        !pfl_language_read(process, items, (size_t)count * sizeof *heaps, heaps))
        return;

    vm->heaps.count = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t memory = heaps[i] + layout->heap.memory.value;
        struct pfl_hotspot_heap heap = {
            pfl_hotspot_read_field(process, memory, layout->heap.low),
            pfl_hotspot_read_field(process, memory, layout->heap.limit),
            pfl_hotspot_read_field(process, heaps[i] + layout->heap.segment_map.value,
                                   layout->heap.low),
            pfl_hotspot_read_field(process, heaps[i], layout->heap.segment_shift) & 31,
        };
        if (!heap.segment_shift || !pfl_vector_push(&vm->heaps, heap))
            return;
    }
    vm->call_stub_return = call_stub_return;
}

const struct pfl_hotspot_heap *pfl_hotspot_heap_at(const struct pfl_hotspot *vm, uint64_t address)
{
    pfl_vector_each (heap, &vm->heaps)
        if (address >= heap->low && address < heap->limit)
            return heap;
    return NULL;
}

/* The map has a byte for each segment: how far to go back towards the start of its block. */
static uint64_t find_block(const struct pfl_hotspot *vm, const struct pfl_hotspot_heap *heap,
                           uint64_t address)
{
    uint64_t segment = (address - heap->low) >> heap->segment_shift;
    for (int reads = 0; reads < MOST_MAP_READS; reads++) {
        uint8_t map[1024];
        size_t at = (size_t)PFL_MIN(segment, sizeof map - 1);
        uint64_t first = segment - at;
        if (!pfl_language_read(vm->process, heap->segment_map + first, at + 1, map))
            return 0;
        while (map[at] && map[at] != FREE_SEGMENT && map[at] <= at)
            at -= map[at];
        if (!map[at])
            return heap->low + ((first + at) << heap->segment_shift);
        if (map[at] == FREE_SEGMENT || map[at] > first + at)
            return 0;
        segment = first + at - map[at];
    }
    return 0;
}

static void add_witness(struct pfl_hotspot_blob *blob, uint64_t address, struct pfl_cursor bytes,
                        struct pfl_hotspot_fact field)
{
    uint64_t value = pfl_hotspot_field(bytes, field);
    pfl_code_witness_add(&blob->lifetime.witness, address + field.value, &value, field.size);
}

/* Fills in what follows from its bytes. */
static bool describe(struct pfl_hotspot *vm, struct pfl_hotspot_blob *blob)
{
    const struct pfl_hotspot_layout *layout = &vm->layout;
    char *name = pfl_hotspot_allocate(vm, LONGEST_NAME);
    if (!name)
        return false;
    blob->name = pfl_hotspot_read_text(
        vm->process, pfl_hotspot_field(blob->bytes, layout->blob.name), name, LONGEST_NAME);
    for (size_t i = 0; i < PFL_COUNT(kinds); i++)
        if (strcmp(name, kinds[i].name) == 0)
            blob->kind = kinds[i].kind;
    add_witness(blob, blob->address, blob->bytes,
                blob->kind == PFL_BLOB_METHOD ? layout->nmethod.compile_id : layout->blob.name);

    int64_t frame_words = (int64_t)pfl_hotspot_field(blob->bytes, layout->blob.frame_size);
    blob->frame_size = frame_words > 0 && frame_words < 1 << 20 ? 8 * (uint64_t)frame_words : 0;
    blob->code_start = pfl_hotspot_blob_address(blob, layout->blob.code_begin,
                                                layout->blob.code_offset, blob->address);
    blob->code_end =
        blob->address + PFL_MIN(pfl_hotspot_field(blob->bytes, layout->blob.data_offset),
                                pfl_cursor_left(&blob->bytes));
    return *name && blob->code_start >= blob->address && blob->code_start < blob->code_end;
}

static struct pfl_hotspot_blob *read_blob(struct pfl_hotspot *vm, uint64_t address)
{
    const struct pfl_hotspot_layout *layout = &vm->layout;
    struct pfl_hotspot_blob blob = {.lifetime = pfl_hotspot_lifetime_new(vm->time, 0)};
    const struct pfl_hotspot_heap *heap = pfl_hotspot_heap_at(vm, address);
    uint64_t block = heap ? find_block(vm, heap, address) : 0;
    uint8_t bytes[HEADER_SIZE];
    if (!block || !pfl_language_read(vm->process, block, sizeof bytes, bytes))
        return NULL;
    struct pfl_cursor header = pfl_cursor_over(bytes, sizeof bytes);
    if (!pfl_hotspot_field(header, layout->block.is_used))
        return NULL;
    add_witness(&blob, block, header, layout->block.is_used);

    /* The interpreter gives back the end of its block, and its blob may not say so. */
    uint64_t skipped = layout->block.type_size.value;
    uint64_t room =
        (pfl_hotspot_field(header, layout->block.length) << heap->segment_shift) - skipped;
    uint64_t size = pfl_hotspot_field(pfl_cursor_from(header, skipped), layout->blob.size);
    blob.address = block + skipped;
    blob.bytes = pfl_hotspot_copy(vm, blob.address, PFL_MIN(size, room));
    struct pfl_hotspot_blob *kept =
        describe(vm, &blob) ? pfl_hotspot_allocate(vm, sizeof blob) : NULL;
    return kept ? memcpy(kept, &blob, sizeof blob) : NULL;
}

struct pfl_hotspot_blob *pfl_hotspot_blob_at(struct pfl_hotspot *vm, uint64_t address)
{
    struct pfl_hotspot_blob *blob = pfl_code_index_find(&vm->blobs, address);
    enum pfl_hotspot_verdict verdict =
        blob ? pfl_hotspot_lifetime_check(&blob->lifetime, vm->process, vm->time)
             : PFL_HOTSPOT_REPLACED;
    if (verdict == PFL_HOTSPOT_REPLACED && (blob = read_blob(vm, address)))
        pfl_code_index_add(&vm->blobs, blob->code_start, blob->code_end - blob->code_start, blob);
    return blob && verdict != PFL_HOTSPOT_UNSURE && address >= blob->code_start &&
                   address < blob->code_end
               ? blob
               : NULL;
}

struct pfl_code pfl_hotspot_blob_code(const struct pfl_hotspot_blob *blob, uint64_t address)
{
    const uint8_t *start = blob->bytes.at + (blob->code_start - blob->address);
    struct pfl_code code = {start, start, start + (blob->code_end - blob->code_start),
                            blob->code_start};
    return pfl_code_moved(code, (int64_t)(address - blob->code_start));
}
