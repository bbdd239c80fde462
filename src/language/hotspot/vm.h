/* What is known about one running JVM. */
#ifndef PFL_LANGUAGE_HOTSPOT_VM_H
#define PFL_LANGUAGE_HOTSPOT_VM_H

#include "language/hotspot/layout.h"

struct pfl_hotspot_heap {
    uint64_t low, limit;
    uint64_t segment_map;
    unsigned segment_shift;
};

/* A part of the interpreter, which has one for each bytecode and a few more. */
struct pfl_hotspot_codelet {
    uint64_t start;
    enum pfl_hotspot_codelet_kind {
        PFL_CODELET_IN_FRAME,
        PFL_CODELET_ENTRY,     /* builds a method's frame */
        PFL_CODELET_INTRINSIC, /* does a method's work without a frame */
        PFL_CODELET_RESUME,    /* where frames go on that were deoptimised */
    } kind;
};

struct pfl_hotspot_routine {
    uint64_t start, end;
    uint64_t name; /* an address in the process */
};

struct pfl_hotspot {
    struct pfl_language_process *process;
    const struct pfl_arch *arch;
    struct pfl_hotspot_layout layout;
    unsigned version;
    uint64_t time;               /* of the current sample */
    bool has_approximate_frames; /* see struct pfl_hotspot_site */

    PFL_VECTOR(struct pfl_hotspot_heap) heaps; /* of the code cache */
    uint64_t call_stub_return;                 /* where Java returns to native code */
    PFL_VECTOR(struct pfl_hotspot_codelet) codelets;
    PFL_VECTOR(struct pfl_hotspot_routine) routines;
    uint64_t routine_list;   /* the address of the pointer to the newest routine, or 0 */
    uint64_t newest_routine; /* when `routines` was read */

    /* Caches. Nothing in them is freed while a sample is walked; they are emptied all at once. */
    struct pfl_map sites, blobs, methods;
    struct pfl_arena arena;
    size_t cached_bytes;
};

static inline void *pfl_hotspot_allocate(struct pfl_hotspot *vm, size_t size)
{
    vm->cached_bytes += size;
    return pfl_arena_allocate(&vm->arena, size);
}

/* Bytes of the process that last as long as the caches. It has failed unless all were read. */
static inline struct pfl_cursor pfl_hotspot_copy(struct pfl_hotspot *vm, uint64_t address,
                                                 uint64_t size)
{
    void *bytes = size < 4 << 20 ? pfl_hotspot_allocate(vm, (size_t)size + 1) : NULL;
    if (bytes && (!size || pfl_language_read(vm->process, address, (size_t)size, bytes)))
        return pfl_cursor_over(bytes, (size_t)size);
    return pfl_cursor_from(pfl_cursor_over(NULL, 0), 1);
}

/* A number in one of the JVM's compressed streams. Since Java 20 they have no zero bytes. */
static inline uint32_t pfl_hotspot_number(const struct pfl_hotspot *vm, struct pfl_cursor *stream)
{
    uint32_t sum = 0;
    for (unsigned i = 0; i < 5; i++) {
        uint32_t byte = pfl_cursor_u8(stream);
        sum += (byte - (vm->version >= 20)) << 6 * i;
        if (byte < 192)
            break;
    }
    return sum;
}

#endif
