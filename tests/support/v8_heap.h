/*
 * A small heap of Node 24's, made up for tests and fuzzing. It has one script, in which outer()
 * runs in every tier, and calls inner().
 */
#ifndef TESTS_SUPPORT_V8_HEAP_H
#define TESTS_SUPPORT_V8_HEAP_H

#include "language/v8/code_cache.h"

#include <errno.h>

#define MADE_HEAP_START UINT64_C(0x10000000)
#define MADE_SOURCE "function outer() {\n  inner();\n}\nfunction inner() {\r\n  spin;\n}\n"

enum {
    MADE_CODE_SIZE = 64,
    MADE_CALL_END = 20,    /* the offset that the call in the machine code returns to */
    MADE_EXITS_START = 56, /* a check's, and the call's */
    MADE_CALL_POSITION = 21,
    MADE_SPIN_POSITION = 54,
};

struct made_function {
    uint64_t name, shared, bytecode, closure;
};

struct made_heap {
    uint8_t bytes[8192];
    size_t used;
    bool has_ended;
    uint64_t unmapped; /* an address at which no read may begin */
    uint64_t meta_map, script;
    struct made_function outer, inner;
    uint64_t baseline, maglev, turbofan; /* where their instructions start */

    struct pfl_v8_layout layout;
    struct pfl_thread_reader reader;
    struct pfl_frame_table frames;
    struct pfl_splice splice;
    struct pfl_language_process process;
    struct pfl_v8_code_cache cache;
};

static inline ssize_t made_read(void *context, pid_t tid, const struct pfl_read_range *ranges,
                                size_t count, void *into)
{
    const struct made_heap *heap = context;
    size_t done = 0;
    (void)tid;
    if (heap->has_ended)
        return -ESRCH;
    for (size_t i = 0; i < count && ranges[i].address != heap->unmapped; i++) {
        uint64_t offset = PFL_MIN(ranges[i].address - MADE_HEAP_START, sizeof heap->bytes);
        size_t size = PFL_MIN(ranges[i].size, sizeof heap->bytes - (size_t)offset);
        if (size)
            memcpy((uint8_t *)into + done, heap->bytes + offset, size);
        done += size;
        if (size < ranges[i].size)
            break;
    }
    return done ? (ssize_t)done : -EFAULT;
}

static inline uint8_t *made_at(struct made_heap *heap, uint64_t pointer, size_t offset)
{
    return heap->bytes + (pointer - 1 - MADE_HEAP_START) + offset;
}

static inline void made_set(struct made_heap *heap, uint64_t pointer, size_t offset, uint64_t word)
{
    memcpy(made_at(heap, pointer, offset), &word, sizeof word);
}

static inline uint64_t made_integer(int64_t number)
{
    return (uint64_t)number << 32;
}

/* An object of those words, after a map of its own. */
#define made_object(heap, type, ...) \
    made_words(heap, type, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))
static inline uint64_t made_words(struct made_heap *heap, uint64_t instance_type, const void *words,
                                  size_t size)
{
    uint64_t map = MADE_HEAP_START + heap->used + 1;
    uint64_t header[] = {heap->meta_map ?: map, instance_type << 32, map};
    memcpy(heap->bytes + heap->used, header, sizeof header);
    memcpy(heap->bytes + heap->used + sizeof header, words, size);
    heap->used += sizeof header + (size_t)pfl_align(size, 8);
    heap->meta_map = header[0];
    return map + 16;
}

/* Instance types: those of the layout, and those of strings. */
#define MADE(type) (200 + PFL_V8_##type)
enum {
    MADE_STREAM = 198,
    MADE_ARRAY = 199,
    MADE_FLAT = 8,
    MADE_JOINED = 9,
    MADE_SLICE = 11,
};

#define made_bytes(heap, type, text) made_sized(heap, type, text, sizeof(text) - 1)
static inline uint64_t made_sized(struct made_heap *heap, uint64_t type, const char *text,
                                  size_t size)
{
    uint64_t words[32] = {made_integer((int64_t)size)};
    memcpy(words + 1, text, size);
    return made_words(heap, type, words, 8 + size);
}

/* Its bytecode is two bytecodes of two bytes. The second is at `position`. */
static inline struct made_function made_function(struct made_heap *heap, uint64_t name,
                                                 int64_t start, unsigned position)
{
    unsigned step = 4 * (position + 1);
    char rows[] = {6, (char)(step | 0x80), (char)(step >> 7)};
    uint64_t positions = made_sized(heap, MADE(TRUSTED_BYTES), rows, sizeof rows);
    uint64_t bytecode =
        made_object(heap, MADE(BYTECODE), made_integer(4), 0, positions, 0, 0, 0, 0, 0x00090009);
    uint64_t scope = made_object(heap, MADE(SCOPE), 0x1004, 0, 0, made_integer(start), 0, name, 0);
    uint64_t shared = made_object(heap, MADE(SHARED), bytecode, 0, scope, 0, heap->script);
    return (struct made_function){name, shared, bytecode, made_object(heap, 2065, 0, 0, 0, shared)};
}

/* Returns where its instructions start. They check, and then call; safepoints follow them. */
static inline uint64_t made_code(struct made_heap *heap, int kind, uint64_t data,
                                 uint64_t positions)
{
    static const uint8_t body[MADE_CODE_SIZE + 24] = {0x55,
                                                      0x48,
                                                      0x89,
                                                      0xe5,
                                                      0x0f,
                                                      0x85,
                                                      MADE_EXITS_START - 10,
                                                      [15] = 0xe8,
                                                      [MADE_CODE_SIZE + 4] = 1,
                                                      [MADE_CODE_SIZE + 8] = 0x91,
                                                      [MADE_CODE_SIZE + 16] = MADE_CALL_END,
                                                      2};
    heap->used = (size_t)pfl_align(heap->used, 32) + 16;
    uint64_t stream = made_object(heap, MADE_STREAM, 0, 0, 0);
    memcpy(heap->bytes + heap->used, body, sizeof body);
    heap->used += sizeof body;
    made_set(heap, stream, 8,
             made_object(heap, MADE(CODE), data, positions, 0, stream, stream + 31,
                         made_integer(kind), MADE_CODE_SIZE));
    return stream + 31;
}

/* inner() is inlined. Both exits are at its second bytecode; the later translation repeats. */
static inline void made_optimised_code(struct made_heap *heap)
{
    uint64_t translations = made_bytes(heap, MADE(TRUSTED_BYTES),
                                       "\x0e\0\4\4\1\4\0\0\0\x25\1\4\2\0\0"
                                       "\x0e\x0f\4\4\x30");
    uint64_t literals =
        made_object(heap, MADE_ARRAY, made_integer(2), heap->outer.shared, heap->inner.shared | 2);
    uint64_t inlinings = made_object(heap, MADE(TRUSTED_BYTES), made_integer(16),
                                     2 * (uint64_t)(MADE_CALL_POSITION + 1), 1);
    uint64_t wrapper = made_object(heap, MADE(SHARED_WRAPPER), heap->outer.shared);
    uint64_t data =
        made_object(heap, MADE_ARRAY, made_integer(18), translations, 0, 0, literals, 0, 0, 0,
                    wrapper, inlinings, made_integer(MADE_EXITS_START), 0, 0, 0, 0,
                    made_integer(-1), 0, made_integer(15), made_integer(MADE_CALL_END));
    uint64_t positions = made_bytes(heap, MADE(TRUSTED_BYTES), "\x0a\xdc\x81\x80\x80\x10");
    heap->maglev = made_code(heap, 11, data, 0);
    heap->turbofan = made_code(heap, 12, data, positions);
}

static inline struct made_heap *made_heap_create(void)
{
    struct made_heap *heap = calloc(1, sizeof *heap);
    if (!heap)
        abort();
    heap->layout.version = *pfl_v8_version_at(2);
    for (size_t type = PFL_V8_STRING + 1; type < PFL_V8_TYPES; type++)
        heap->layout.instance_types[type] = (uint16_t)(MADE(OTHER) + type);
    memset(heap->layout.bytecode_sizes, 2, sizeof heap->layout.bytecode_sizes);
    heap->reader = (struct pfl_thread_reader){made_read, heap};
    heap->frames = (struct pfl_frame_table){.language = 3, .lock = PTHREAD_MUTEX_INITIALIZER};
    heap->process = (struct pfl_language_process){
        .reader = &heap->reader, .frames = &heap->frames, .splice = &heap->splice};
    heap->cache.reader.heap =
        (struct pfl_v8_heap){.process = &heap->process, .layout = &heap->layout};

    uint64_t source = made_bytes(heap, MADE_FLAT, MADE_SOURCE);
    uint64_t file = made_bytes(heap, MADE_FLAT, "file:///a%20b.mjs");
    heap->script = made_object(heap, MADE(SCRIPT), source, file, 0, 0, 0, 0, 0, made_integer(1), 0,
                               0, 0, 0, 0, 0);
    uint64_t out = made_bytes(heap, MADE_FLAT, "out");
    uint64_t er = made_object(heap, 0, made_integer(2), 'e' | 'r' << 16);
    heap->outer = made_function(heap, made_object(heap, MADE_JOINED, made_integer(5), out, er), 14,
                                MADE_CALL_POSITION);
    heap->inner = made_function(
        heap,
        made_object(heap, MADE_SLICE, made_integer(5), source, made_integer(MADE_CALL_POSITION)),
        46, MADE_SPIN_POSITION);
    heap->baseline = made_code(heap, 10, heap->outer.bytecode,
                               made_bytes(heap, MADE(TRUSTED_BYTES), "\4\6\x0a"));
    made_optimised_code(heap);
    return heap;
}

static inline void made_heap_destroy(struct made_heap *heap)
{
    pfl_v8_code_cache_free(&heap->cache);
    pfl_frame_table_free(&heap->frames);
    pfl_vector_free(&heap->splice.edits);
    free(heap);
}

#endif
