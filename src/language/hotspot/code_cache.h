/* The JVM's code cache, which holds all the code that it generates as blobs. */
#ifndef PFL_LANGUAGE_HOTSPOT_CODE_CACHE_H
#define PFL_LANGUAGE_HOTSPOT_CODE_CACHE_H

#include "language/hotspot/lifetime.h"
#include "language/hotspot/vm.h"

struct pfl_hotspot_blob {
    struct pfl_hotspot_lifetime lifetime;
    enum pfl_hotspot_blob_kind {
        PFL_BLOB_STUB,
        PFL_BLOB_METHOD, /* a compiled one, or the wrapper of a native one */
        PFL_BLOB_INTERPRETER,
        PFL_BLOB_DISPATCH, /* stubs that jump to a method, and leave the stack alone */
        PFL_BLOB_ADAPTER,  /* stubs that jump to a method, and rearrange its arguments */
    } kind;
    const char *name;
    uint64_t address;
    struct pfl_cursor bytes; /* a copy of it all, from its header on */
    uint64_t code_start, code_end;
    uint64_t frame_size; /* in bytes, with the return address; 0 if it has no fixed one */
    struct pfl_hotspot_scopes *scopes; /* NULL until they are needed */
};

/* Reads where the cache lies. That is final once `call_stub_return` is set. */
void pfl_hotspot_code_cache_find(struct pfl_hotspot *vm);

/* The part of the cache that is reserved around an address, or NULL. */
const struct pfl_hotspot_heap *pfl_hotspot_heap_at(const struct pfl_hotspot *vm, uint64_t address);

/* The blob that had code there at the time of the sample. NULL if that cannot be told. */
struct pfl_hotspot_blob *pfl_hotspot_blob_at(struct pfl_hotspot *vm, uint64_t address);

/* Empty if the address is outside its code. */
struct pfl_code pfl_hotspot_blob_code(const struct pfl_hotspot_blob *blob, uint64_t address);

/* An address that older versions store as such, and newer ones as an offset from `base`. */
static inline uint64_t pfl_hotspot_blob_address(const struct pfl_hotspot_blob *blob,
                                                struct pfl_hotspot_fact address,
                                                struct pfl_hotspot_fact offset, uint64_t base)
{
    return address.size ? pfl_hotspot_field(blob->bytes, address)
                        : base + pfl_hotspot_field(blob->bytes, offset);
}

#endif
