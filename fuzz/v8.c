/* Changes to a heap of V8's, which is read after every few: each an offset, a kind and two bytes.
 */
#include "fuzz.h"

#include "../tests/support/v8_heap.h"
#include "base/clock.h"
#include "language/v8/return_address.h"

enum {
    MOST_READINGS = 8,
};

static void show(struct made_heap *heap, struct pfl_v8_code *code)
{
    static struct pfl_chain chain = {.count = 1};
    static const uint64_t offsets[] = {0,         2, 12, MADE_CALL_END - 1, MADE_EXITS_START + 3,
                                       UINT64_MAX};
    for (size_t i = 0; code && code->function && i < PFL_COUNT(offsets); i++) {
        pfl_splice_clear(&heap->splice);
        pfl_v8_code_add_frames(code, offsets[i], &heap->process, &chain, 0);
        require(heap->splice.edits.count >= 1 &&
                heap->splice.edits.count <= code->inlining_count + 1);
    }
}

static void read_all(struct made_heap *heap, uint64_t time)
{
    struct pfl_v8_code_cache *cache = &heap->cache;
    struct pfl_v8_clues clues = {heap->outer.closure, heap->inner.closure, heap->script,
                                 MADE_HEAP_START};
    pfl_v8_code_cache_begin(cache, time, time + PFL_MILLISECOND);
    show(heap, pfl_v8_code_cache_bytecode(cache, heap->outer.bytecode, &clues, false));
    show(heap, pfl_v8_code_cache_bytecode(cache, heap->inner.bytecode, &clues, true));
    const uint64_t starts[] = {heap->baseline, heap->maglev, heap->turbofan};
    for (size_t i = 0; i < PFL_COUNT(starts); i++)
        show(heap, pfl_v8_code_cache_machine_code(cache, starts[i] + 4, 0, &clues));
    if (!pfl_v8_code_cache_is_builtin(cache, clues.closure)) {
        const struct pfl_v8_function *function = pfl_v8_code_cache_function(cache, clues.closure);
        touch_text(function ? function->name : NULL);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct made_heap *heap = made_heap_create();
    struct pfl_cursor changes = pfl_cursor_over(bytes, size);
    for (uint64_t readings = 1; !changes.failed && readings <= MOST_READINGS;) {
        size_t offset = pfl_cursor_u16(&changes) % heap->used;
        uint8_t kind = pfl_cursor_u8(&changes);
        uint16_t value = pfl_cursor_u16(&changes);
        uint64_t pointer = MADE_HEAP_START + value % heap->used / 8 * 8 + 1;
        if (kind & 1)
            memcpy(heap->bytes + offset / 8 * 8, &pointer, sizeof pointer);
        else if (!changes.failed)
            memcpy(heap->bytes + offset, &value, kind & 2 ? 2 : 1);
        if (kind >= 0xf0 || changes.failed)
            read_all(heap, readings++ * (kind & 4 ? PFL_SECOND : 10 * PFL_MILLISECOND));
    }
    made_heap_destroy(heap);

    /* The same bytes as machine code. */
    for (int is_builtin = 0; is_builtin < 2; is_builtin++)
        pfl_v8_return_find((struct pfl_code){bytes, bytes, bytes + size, 0},
                           (struct pfl_v8_code_habits){is_builtin, !is_builtin, 0});
    return 0;
}
