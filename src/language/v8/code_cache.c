#include "language/v8/code_cache.h"

#include "base/clock.h"
#include "language/v8/bytecode.h"
#include "language/v8/machine_code.h"

#define RECENTLY (250 * PFL_MILLISECOND)

enum {
    PAGE = 4096,
    CODE_ALIGNMENT = 32,
    MOST_SEARCHED_PAGES = 256,
    HEADER_SIZE = 48, /* of a BytecodeArray or a Code: the part that hardly ever changes */
    MOST_KEPT_BYTES = 64 << 20,
    MOST_NOTES = 1 << 16,
    FEEDBACK_SHARED = 24,
};

/* All but the last are from the sample itself. */
enum v8_clue {
    BY_CLOSURE,
    BY_REGISTER,
    BY_FEEDBACK,
    BY_LIVE_FRAME,
};

void pfl_v8_code_cache_free(struct pfl_v8_code_cache *cache)
{
    pfl_v8_heap_forget(&cache->reader.heap);
    pfl_v8_functions_free(&cache->reader.functions);
    pfl_vector_free(&cache->reader.table);
    pfl_vector_free(&cache->reader.instructions);
    pfl_map_free(&cache->bytecodes);
    pfl_vector_free(&cache->machine_code);
    pfl_map_free(&cache->builtin_closures);
    pfl_map_free(&cache->foreign_pages);
}

void pfl_v8_code_cache_begin(struct pfl_v8_code_cache *cache, uint64_t sample_time, uint64_t now)
{
    if (cache->reader.heap.kept_bytes > MOST_KEPT_BYTES)
        pfl_v8_code_cache_free(cache);
    if (cache->builtin_closures.count + cache->foreign_pages.count > MOST_NOTES) {
        pfl_map_free(&cache->builtin_closures);
        pfl_map_free(&cache->foreign_pages);
    }
    pfl_v8_heap_begin_sample(&cache->reader.heap);
    cache->sample_time = sample_time;
    cache->has_checked = false;
    cache->now = PFL_MAX(now, sample_time);
}

/*
 * A hash of the pointers that lead from the code to its script, and of the script's number, since
 * new objects may come to lie exactly where the old ones did. 0 if they cannot be read.
 */
static uint64_t fingerprint_of(struct pfl_v8_heap *heap, const struct pfl_v8_code *code)
{
    const struct pfl_v8_version *version = &heap->layout->version;
    struct pfl_read_range ranges[4] = {{pfl_v8_field_address(code->object, 0), HEADER_SIZE}};
    size_t count = 1;
    if (code->start)
        ranges[count++] = (struct pfl_read_range){code->start - version->stream_header,
                                                  PFL_V8_STREAM_CODE + PFL_V8_WORD};
    if (code->function) {
        ranges[count++] = (struct pfl_read_range){
            pfl_v8_field_address(code->shared, version->shared_scope),
            (size_t)version->shared_script + PFL_V8_WORD - version->shared_scope};
        ranges[count++] = (struct pfl_read_range){
            pfl_v8_field_address(code->function->script_pointer, PFL_V8_SCRIPT_ID), PFL_V8_WORD};
    }
    uint8_t bytes[PFL_COUNT(ranges) * HEADER_SIZE];
    size_t size = pfl_v8_heap_read_ranges(heap, ranges, count, bytes);
    return size ? pfl_hash_bytes(bytes, size) : 0;
}

/*
 * One check serves all the samples that were taken before it. It serves later ones for a moment
 * too, if the frame has the same closure and no code has been found missing since: a stack has a
 * hundred callers, and few of them change. The innermost function is checked in any case.
 */
static bool is_in_place(struct pfl_v8_code_cache *cache, struct pfl_v8_code *code, uint64_t closure)
{
    bool is_innermost = !cache->has_checked;
    cache->has_checked = true;
    if (code->gone || code->checked >= cache->sample_time)
        return code->checked >= cache->sample_time;
    bool is_familiar = code->closure == closure && code->checked >= cache->last_loss &&
                       cache->sample_time - code->checked < RECENTLY;
    if (is_familiar && !is_innermost)
        return true;

    /* A process that has ended reuses nothing. In one that runs, an unreadable object has gone. */
    uint64_t fingerprint = fingerprint_of(&cache->reader.heap, code);
    bool has_ended = cache->reader.heap.has_ended;
    if (fingerprint && fingerprint == code->fingerprint)
        code->checked = cache->now;
    else if (!has_ended || !is_familiar)
        code->gone = cache->now;
    if (!has_ended && code->gone)
        cache->last_loss = cache->now + 1;
    return !code->gone;
}

/* Whether code that has gone is still likely to be what the sample ran. */
static bool has_just_gone(const struct pfl_v8_code_cache *cache, const struct pfl_v8_code *code,
                          uint64_t closure)
{
    return code && cache->sample_time <= code->gone &&
           (code->closure == closure || cache->sample_time - code->checked < RECENTLY);
}

/* A closure that was moved has left its fields behind, so its map is not looked at. */
static uint64_t shared_of(struct pfl_v8_code_cache *cache, uint64_t closure)
{
    struct pfl_v8_heap *heap = &cache->reader.heap;
    return pfl_v8_heap_word(heap, closure, heap->layout->version.closure_shared);
}

/* The SharedFunctionInfo that a clue leads to, if it is not out of date. */
static uint64_t follow(struct pfl_v8_code_cache *cache, const struct pfl_v8_clues *clues,
                       enum v8_clue clue)
{
    uint64_t closure = clue == BY_CLOSURE    ? clues->closure
                       : clue == BY_REGISTER ? clues->entered
                                             : 0;
    if (clue == BY_FEEDBACK)
        return pfl_v8_heap_word(&cache->reader.heap, clues->feedback, FEEDBACK_SHARED);
    if (clue == BY_LIVE_FRAME && clues->closure_slot)
        pfl_v8_heap_read(&cache->reader.heap, clues->closure_slot, sizeof closure, &closure);
    return shared_of(cache, closure);
}

static struct pfl_v8_code *note_use(struct pfl_v8_code_cache *cache, struct pfl_v8_code *code,
                                    const struct pfl_v8_clues *clues)
{
    for (enum v8_clue clue = 0; clue < BY_LIVE_FRAME && code->known_since > cache->sample_time;
         clue++)
        if (follow(cache, clues, clue) == code->shared)
            code->known_since = cache->sample_time;
    code->closure = clues->closure;
    return code;
}

/* It was read with `shared`, which that clue led to. */
static struct pfl_v8_code *note_new(struct pfl_v8_code_cache *cache, struct pfl_v8_code *code,
                                    uint64_t shared, enum v8_clue clue)
{
    bool is_confirmed = !code->function || (code->shared == shared && clue != BY_LIVE_FRAME);
    code->fingerprint = fingerprint_of(&cache->reader.heap, code);
    code->checked = cache->now;
    code->known_since = is_confirmed ? cache->sample_time : cache->now;
    return code;
}

struct pfl_v8_code *pfl_v8_code_cache_bytecode(struct pfl_v8_code_cache *cache, uint64_t bytecode,
                                               const struct pfl_v8_clues *clues,
                                               bool is_interpreted)
{
    struct pfl_v8_code *old = pfl_map_get_pointer(&cache->bytecodes, bytecode);
    bool is_current = old && is_in_place(cache, old, clues->closure);
    if (is_current && (is_interpreted || follow(cache, clues, BY_CLOSURE) == old->shared))
        return note_use(cache, old, clues);
    if (is_current || !pfl_v8_is_pointer(bytecode))
        return NULL;

    for (enum v8_clue clue = 0; clue <= (is_interpreted ? BY_LIVE_FRAME : BY_CLOSURE); clue++) {
        uint64_t shared = follow(cache, clues, clue);
        struct pfl_v8_code *code = pfl_v8_bytecode_read(&cache->reader, shared, bytecode);
        if (code && pfl_map_set_pointer(&cache->bytecodes, bytecode, code))
            return note_use(cache, note_new(cache, code, shared, clue), clues);
    }
    return is_interpreted && has_just_gone(cache, old, clues->closure) ? old : NULL;
}

/* Whether the words at `header` begin an InstructionStream, whose Code is then read. */
static bool is_header(struct pfl_v8_heap *heap, uint64_t header, const uint64_t *words,
                      struct pfl_v8_object *code)
{
    return pfl_v8_is_pointer(words[0]) && pfl_v8_is_pointer(words[1]) &&
           pfl_v8_heap_object(heap, words[1], code) == PFL_V8_CODE &&
           pfl_v8_field(code, PFL_V8_CODE_STREAM) == header + 1 &&
           pfl_v8_field(code, PFL_V8_CODE_START) == header + heap->layout->version.stream_header;
}

static bool search_page(struct pfl_v8_heap *heap, uint64_t page, const uint64_t *words,
                        uint64_t address, struct pfl_v8_object *code)
{
    size_t first = -(size_t)heap->layout->version.stream_header % CODE_ALIGNMENT;
    for (size_t i = PAGE / CODE_ALIGNMENT; i-- > 0;) {
        size_t offset = first + i * CODE_ALIGNMENT;
        if (page + offset <= address &&
            is_header(heap, page + offset, words + offset / PFL_V8_WORD, code))
            return true;
    }
    return false;
}

/* Finds the Code of the last header before an address. WebAssembly, for one, has no headers. */
static bool search_back(struct pfl_v8_code_cache *cache, uint64_t address, uint64_t lowest,
                        struct pfl_v8_object *code)
{
    uint64_t first = address / PAGE * PAGE;
    uint64_t page = first;
    for (; page >= lowest && first - page < (uint64_t)MOST_SEARCHED_PAGES * PAGE; page -= PAGE) {
        uint64_t words[PAGE / PFL_V8_WORD];
        uint64_t searched = pfl_map_get(&cache->foreign_pages, page);
        if ((searched && cache->now - searched < RECENTLY) ||
            !pfl_v8_heap_read(&cache->reader.heap, page, sizeof words, words))
            break;
        if (search_page(&cache->reader.heap, page, words, address, code))
            return true;
    }
    for (; first != page; first -= PAGE)
        pfl_map_set(&cache->foreign_pages, first, cache->now);
    return false;
}

static struct pfl_v8_code *read_machine_code(struct pfl_v8_code_cache *cache, uint64_t address,
                                             uint64_t lowest, const struct pfl_v8_clues *clues)
{
    struct pfl_v8_object object;
    if (!search_back(cache, address, lowest, &object) ||
        address - pfl_v8_field(&object, PFL_V8_CODE_START) >=
            (uint32_t)pfl_v8_field(&object, cache->reader.heap.layout->version.code_size))
        return NULL;
    bool needs_clue = pfl_v8_machine_code_tier(&cache->reader.heap, &object) == PFL_V8_BASELINE;
    for (enum v8_clue clue = 0; clue <= (needs_clue ? BY_LIVE_FRAME : BY_CLOSURE); clue++) {
        uint64_t shared = follow(cache, clues, clue);
        struct pfl_v8_code *code = pfl_v8_machine_code_read(&cache->reader, &object, shared);
        if (code)
            return note_use(cache, note_new(cache, code, shared, clue), clues);
    }
    return NULL;
}

struct pfl_v8_code *pfl_v8_code_cache_machine_code(struct pfl_v8_code_cache *cache,
                                                   uint64_t address, uint64_t lowest,
                                                   const struct pfl_v8_clues *clues)
{
    struct pfl_v8_code *old = pfl_code_index_find(&cache->machine_code, address);
    if (old && is_in_place(cache, old, clues->closure))
        return note_use(cache, old, clues);

    struct pfl_v8_code *code = read_machine_code(cache, address, lowest, clues);
    bool is_confirmed = code && code->function && pfl_v8_code_cache_is_sure(cache, code);
    if (!is_confirmed && has_just_gone(cache, old, clues->closure))
        return old;
    if (code)
        pfl_code_index_add(&cache->machine_code, code->start, code->size, code);
    return code;
}

bool pfl_v8_code_cache_is_builtin(struct pfl_v8_code_cache *cache, uint64_t closure)
{
    uint64_t checked = pfl_map_get(&cache->builtin_closures, closure);
    if (checked && checked >= cache->sample_time)
        return true;
    struct pfl_v8_object shared;
    if (pfl_v8_heap_object(&cache->reader.heap, shared_of(cache, closure), &shared) !=
        PFL_V8_SHARED)
        return checked != 0;
    struct pfl_v8_object data;
    enum pfl_v8_type type =
        pfl_v8_heap_object(&cache->reader.heap, pfl_v8_field(&shared, PFL_V8_SHARED_DATA), &data);
    bool is_builtin =
        type != PFL_V8_BYTECODE && type != PFL_V8_CODE && type != PFL_V8_INTERPRETER_DATA;
    if (is_builtin)
        pfl_map_set(&cache->builtin_closures, closure, cache->now);
    return is_builtin;
}

const struct pfl_v8_function *pfl_v8_code_cache_function(struct pfl_v8_code_cache *cache,
                                                         uint64_t closure)
{
    struct pfl_v8_object shared;
    pfl_v8_heap_object(&cache->reader.heap, shared_of(cache, closure), &shared);
    return pfl_v8_functions_get(&cache->reader.functions, &cache->reader.heap, &shared);
}
