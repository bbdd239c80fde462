#include "language/hotspot/vm.h"

enum {
    LARGEST_COPY = 4 << 20,
};

void *pfl_hotspot_allocate(struct pfl_hotspot *vm, size_t size)
{
    vm->cached_bytes += size;
    return vm->cached_bytes < 2 * PFL_HOTSPOT_CACHE_SIZE ? pfl_arena_allocate(&vm->arena, size)
                                                         : NULL;
}

struct pfl_cursor pfl_hotspot_copy(struct pfl_hotspot *vm, uint64_t address, uint64_t size)
{
    void *bytes = size < LARGEST_COPY ? pfl_hotspot_allocate(vm, (size_t)size + 1) : NULL;
    if (bytes && (!size || pfl_language_read(vm->process, address, (size_t)size, bytes)))
        return pfl_cursor_over(bytes, (size_t)size);
    return pfl_cursor_from(pfl_cursor_over(NULL, 0), 1);
}

/* Since Java 20 the streams have no zero bytes. */
uint32_t pfl_hotspot_number(const struct pfl_hotspot *vm, struct pfl_cursor *stream)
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

void pfl_hotspot_empty_caches(struct pfl_hotspot *vm)
{
    pfl_map_free(&vm->sites);
    pfl_vector_free(&vm->blobs);
    pfl_map_free(&vm->methods);
    pfl_arena_free(&vm->arena);
    vm->cached_bytes = 0;
}

void pfl_hotspot_free(struct pfl_hotspot *vm)
{
    pfl_hotspot_empty_caches(vm);
    pfl_vector_free(&vm->heaps);
    pfl_vector_free(&vm->codelets);
    pfl_vector_free(&vm->routines);
}
