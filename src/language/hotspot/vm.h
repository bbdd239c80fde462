/* What is known about one running JVM. */
#ifndef PFL_LANGUAGE_HOTSPOT_VM_H
#define PFL_LANGUAGE_HOTSPOT_VM_H

#include "language/code_index.h"
#include "language/hotspot/layout.h"

enum {
    PFL_HOTSPOT_CACHE_SIZE = 64 << 20, /* bytes, beyond which the caches are emptied */
};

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
    bool has_explained_those;

    PFL_VECTOR(struct pfl_hotspot_heap) heaps; /* of the code cache */
    uint64_t call_stub_return;                 /* where Java returns to native code */
    PFL_VECTOR(struct pfl_hotspot_codelet) codelets;
    PFL_VECTOR(struct pfl_hotspot_routine) routines;
    uint64_t routine_list;   /* the address of the pointer to the newest routine, or 0 */
    uint64_t newest_routine; /* when `routines` was read */

    /* Caches. Nothing in them is freed while a sample is walked; they are emptied all at once. */
    struct pfl_map sites, methods;
    pfl_code_index blobs;
    struct pfl_arena arena;
    size_t cached_bytes;
};

/* Zeroed memory that lasts as long as the caches. NULL at twice their usual limit. */
void *pfl_hotspot_allocate(struct pfl_hotspot *vm, size_t size);

/* Likewise a copy of bytes of the process. It has failed unless all were read. */
struct pfl_cursor pfl_hotspot_copy(struct pfl_hotspot *vm, uint64_t address, uint64_t size);

/* Takes a number from one of the JVM's compressed streams. */
uint32_t pfl_hotspot_number(const struct pfl_hotspot *vm, struct pfl_cursor *stream);

void pfl_hotspot_empty_caches(struct pfl_hotspot *vm);
void pfl_hotspot_free(struct pfl_hotspot *vm);

#endif
