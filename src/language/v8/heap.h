/* Reads objects from V8's heap. A pointer may be out of date, so every object's type is checked. */
#ifndef PFL_LANGUAGE_V8_HEAP_H
#define PFL_LANGUAGE_V8_HEAP_H

#include "base/arena.h"
#include "language/language.h"
#include "language/v8/layout.h"

/* Starts as all zeros but for the first two. */
struct pfl_v8_heap {
    struct pfl_language_process *process;
    const struct pfl_v8_layout *layout;
    struct pfl_map types;   /* by the address of a map: its instance type + 1 */
    uint64_t debt;          /* what recent reads have cost, in bytes */
    struct pfl_arena arena; /* what has been learned from them */
    size_t kept_bytes;
    bool has_ended; /* the last read found no process */
};

/* The first bytes of an object, which hold all fields that are used, and often its items too. */
struct pfl_v8_object {
    uint64_t pointer; /* its address + 1 */
    enum pfl_v8_type type;
    unsigned instance_type;
    uint8_t bytes[256];
};

static inline bool pfl_v8_is_pointer(uint64_t word)
{
    return word % PFL_V8_WORD == 1 && word >> 47 == 0;
}

/* A small integer lies in the upper half of its word. */
static inline int32_t pfl_v8_integer(uint64_t word)
{
    return (int32_t)(word >> 32);
}

static inline uint64_t pfl_v8_field(const struct pfl_v8_object *object, uint64_t offset)
{
    struct pfl_cursor at =
        pfl_cursor_from(pfl_cursor_over(object->bytes, sizeof object->bytes), offset);
    return pfl_cursor_u64(&at);
}

static inline uint64_t pfl_v8_field_address(uint64_t pointer, uint64_t offset)
{
    return pointer - 1 + offset;
}

/* Grants a sample's share of reads. Whatever the heap holds, it cannot take more for long. */
void pfl_v8_heap_begin_sample(struct pfl_v8_heap *heap);

/* Counts work other than reads, which takes as long as reading so many bytes. False if too much. */
bool pfl_v8_heap_charge(struct pfl_v8_heap *heap, uint64_t bytes);

/* Frees what has been learned. The heap can still be used. */
void pfl_v8_heap_forget(struct pfl_v8_heap *heap);

/* Zeroed memory that lasts until then, or NULL. */
void *pfl_v8_heap_keep(struct pfl_v8_heap *heap, size_t count, size_t size);

/* Returns how many bytes it has read. */
size_t pfl_v8_heap_read_ranges(struct pfl_v8_heap *heap, const struct pfl_read_range *ranges,
                               size_t count, void *into);

static inline bool pfl_v8_heap_read(struct pfl_v8_heap *heap, uint64_t address, size_t size,
                                    void *into)
{
    return pfl_v8_heap_read_ranges(heap, &(struct pfl_read_range){address, size}, 1, into) == size;
}

/* The word in a field of an object of any type, or 0. */
uint64_t pfl_v8_heap_word(struct pfl_v8_heap *heap, uint64_t pointer, uint64_t offset);

/* Returns the object's type, which is PFL_V8_OTHER if there is none. */
enum pfl_v8_type pfl_v8_heap_object(struct pfl_v8_heap *heap, uint64_t pointer,
                                    struct pfl_v8_object *object);

/* Like pfl_v8_heap_read(), but bytes that `object` has are not read again. */
bool pfl_v8_heap_read_near(struct pfl_v8_heap *heap, const struct pfl_v8_object *object,
                           uint64_t address, size_t size, void *into);

typedef PFL_VECTOR(uint8_t) pfl_v8_bytes;

/* Reads the items of an array of bytes or of bytecodes. False for any other object. */
bool pfl_v8_heap_bytes(struct pfl_v8_heap *heap, uint64_t pointer, pfl_v8_bytes *bytes);

#endif
