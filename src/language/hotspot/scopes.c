#include "language/hotspot/scopes.h"

#include "language/hotspot/method.h"

struct pfl_hotspot_scopes {
    struct pfl_cursor places;   /* an array of PcDesc, sorted by their offsets in the code */
    struct pfl_cursor stream;   /* the scopes, compressed */
    struct pfl_cursor metadata; /* the addresses of the methods that they refer to */
};

static struct pfl_cursor between(struct pfl_cursor bytes, uint64_t start, uint64_t end)
{
    bytes = pfl_cursor_from(bytes, start);
    return pfl_cursor_split(&bytes, end - start);
}

/* Until Java 22 the blob holds everything. */
static struct pfl_hotspot_scopes find_inside(const struct pfl_hotspot_layout *layout,
                                             const struct pfl_hotspot_blob *blob)
{
    struct pfl_cursor bytes = blob->bytes;
    return (struct pfl_hotspot_scopes){
        between(bytes, pfl_hotspot_field(bytes, layout->nmethod.places_offset),
                pfl_hotspot_field(bytes, layout->nmethod.places_end)),
        pfl_cursor_from(bytes, pfl_hotspot_field(bytes, layout->nmethod.scopes) - blob->address),
        pfl_cursor_from(bytes, pfl_hotspot_field(bytes, layout->nmethod.metadata_offset)),
    };
}

/* Java 23 moved the scopes out, and 25 the metadata. */
static struct pfl_hotspot_scopes read_outside(struct pfl_hotspot *vm, struct pfl_cursor bytes)
{
    const struct pfl_hotspot_layout *layout = &vm->layout;
    struct pfl_cursor data =
        pfl_hotspot_copy(vm, pfl_hotspot_field(bytes, layout->nmethod.immutable_data),
                         pfl_hotspot_field(bytes, layout->nmethod.immutable_size));
    uint64_t stream = pfl_hotspot_field(bytes, layout->nmethod.scopes_offset);
    uint64_t relocations = pfl_hotspot_field(bytes, layout->blob.relocation_size);
    return (struct pfl_hotspot_scopes){
        between(data, pfl_hotspot_field(bytes, layout->nmethod.places_offset), stream),
        pfl_cursor_from(data, stream),
        layout->blob.mutable_data.size
            ? pfl_hotspot_copy(vm,
                               pfl_hotspot_field(bytes, layout->blob.mutable_data) + relocations,
                               pfl_hotspot_field(bytes, layout->blob.mutable_size) - relocations)
            : pfl_cursor_from(bytes, pfl_hotspot_field(bytes, layout->blob.data_offset) +
                                         pfl_hotspot_field(bytes, layout->nmethod.metadata_offset)),
    };
}

static const struct pfl_hotspot_scopes *scopes_of(struct pfl_hotspot *vm,
                                                  struct pfl_hotspot_blob *blob)
{
    if (blob->scopes)
        return blob->scopes;
    struct pfl_hotspot_scopes scopes = vm->layout.nmethod.immutable_data.size
                                           ? read_outside(vm, blob->bytes)
                                           : find_inside(&vm->layout, blob);
    bool is_read =
        !scopes.places.failed && (!scopes.metadata.failed || !pfl_cursor_left(&scopes.places));
    blob->scopes = is_read ? pfl_hotspot_allocate(vm, sizeof scopes) : NULL;
    return blob->scopes ? memcpy(blob->scopes, &scopes, sizeof scopes) : NULL;
}

/* The first place at or after that offset; empty if there is none. */
static struct pfl_cursor find_place(const struct pfl_hotspot_layout *layout,
                                    struct pfl_cursor places, int64_t offset)
{
    uint64_t size = PFL_MAX(layout->place.type_size.value, 1);
    uint64_t low = 0;
    for (uint64_t high = pfl_cursor_left(&places) / size; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        struct pfl_cursor place = pfl_cursor_from(places, middle * size);
        if ((int64_t)pfl_hotspot_field(place, layout->place.pc_offset) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return pfl_cursor_from(places, low * size);
}

static bool add_frame(struct pfl_hotspot *vm, uint64_t method_address, uint64_t bytecode,
                      struct pfl_hotspot_inlining *inlining)
{
    struct pfl_hotspot_method *method = pfl_hotspot_method_at(vm, method_address);
    if (!method || bytecode > method->code_size || inlining->count == PFL_COUNT(inlining->frames))
        return false;
    inlining->frames[inlining->count++] = pfl_hotspot_method_frame(vm, method, bytecode);
    return true;
}

bool pfl_hotspot_scopes_entry(struct pfl_hotspot *vm, const struct pfl_hotspot_blob *blob,
                              struct pfl_hotspot_inlining *inlining)
{
    inlining->is_at_place = false;
    inlining->count = 0;
    return add_frame(vm, pfl_hotspot_field(blob->bytes, vm->layout.nmethod.method), 0, inlining);
}

bool pfl_hotspot_scopes_find(struct pfl_hotspot *vm, struct pfl_hotspot_blob *blob,
                             uint64_t address, struct pfl_hotspot_inlining *inlining)
{
    const struct pfl_hotspot_layout *layout = &vm->layout;
    const struct pfl_hotspot_scopes *scopes = scopes_of(vm, blob);
    if (!scopes)
        return false;
    uint64_t offset = address - blob->code_start;
    struct pfl_cursor place = find_place(layout, scopes->places, (int64_t)offset);
    uint64_t scope = pfl_hotspot_field(place, layout->place.scope);
    if (!scope)
        return pfl_hotspot_scopes_entry(vm, blob, inlining);

    inlining->is_at_place = pfl_hotspot_field(place, layout->place.pc_offset) == offset;
    inlining->count = 0;
    while (scope) {
        /* Both numbers are stored plus one. Bytecode -1 is the entry of a method. */
        struct pfl_cursor stream = pfl_cursor_from(scopes->stream, scope);
        scope = pfl_hotspot_number(vm, &stream);
        uint64_t index = pfl_hotspot_number(vm, &stream);
        uint32_t bytecode = pfl_hotspot_number(vm, &stream);
        struct pfl_cursor method = pfl_cursor_from(scopes->metadata, 8 * (index - 1));
        if (stream.failed ||
            !add_frame(vm, pfl_cursor_u64(&method), PFL_MAX((int32_t)bytecode, 1) - 1U, inlining))
            return false;
    }
    return true;
}
