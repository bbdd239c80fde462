/*
 * Where a JVM keeps things. libjvm describes its own structures in three tables, for debuggers;
 * this is what perflet needs from them.
 */
#ifndef PFL_LANGUAGE_HOTSPOT_LAYOUT_H
#define PFL_LANGUAGE_HOTSPOT_LAYOUT_H

#include "language/language.h"

/* A field of a structure, a static one, the size of a type, or a constant. */
struct pfl_hotspot_fact {
    uint64_t value; /* an offset, an address, a size, or the constant */
    uint8_t size;   /* of a field, in bytes; 0 if this version lacks the fact */
    bool is_signed;
};

struct pfl_hotspot_layout {
    struct {
        struct pfl_hotspot_fact version, heaps, interpreter, call_stub_return;
    } statics;
    struct {
        struct pfl_hotspot_fact length, data;
    } array;
    struct {
        struct pfl_hotspot_fact memory, segment_map, segment_shift, low, limit;
    } heap;
    struct {
        struct pfl_hotspot_fact type_size, length, is_used;
    } block;
    struct {
        struct pfl_hotspot_fact name, size, frame_complete, frame_size, code_begin, code_offset,
            data_offset, mutable_data, mutable_size, relocation_size;
    } blob;
    struct {
        struct pfl_hotspot_fact method, compile_id, entry, entry_offset, original_pc, stubs_offset,
            handler_offset, deopt, deopt_offset, handle_deopt, handle_deopt_offset, metadata_offset,
            scopes, scopes_offset, places_offset, places_end, immutable_data, immutable_size;
    } nmethod;
    struct {
        struct pfl_hotspot_fact type_size, pc_offset, scope;
    } place;
    struct {
        struct pfl_hotspot_fact buffer, end, type_size, size, description;
    } codelets;
    struct {
        struct pfl_hotspot_fact constant_part, type_size, pool, words, flags, has_lines, code_size,
            name, signature;
    } method;
    struct {
        struct pfl_hotspot_fact type_size, holder, source;
    } pool;
    struct {
        struct pfl_hotspot_fact name, source;
    } klass;
    struct {
        struct pfl_hotspot_fact length, body;
    } symbol;
};

/* The addresses in libjvm's image of the variables that lead to the tables and describe them. */
struct pfl_hotspot_tables {
    uint64_t variables[15];
};

/* False if the image lacks one. */
bool pfl_hotspot_tables_find(const struct pfl_image *image, struct pfl_hotspot_tables *tables);

/* Returns 0, a negative errno if memory cannot be read, or -ENOTSUP with the name of what lacks. */
int pfl_hotspot_layout_read(const struct pfl_language_process *process,
                            const struct pfl_hotspot_tables *tables,
                            struct pfl_hotspot_layout *layout, const char **missing);

/* A field of the structure whose bytes those are; 0 if it lies outside them. */
uint64_t pfl_hotspot_field(struct pfl_cursor structure, struct pfl_hotspot_fact field);

/* Likewise from the process, where a static field has 0 for its structure. */
uint64_t pfl_hotspot_read_field(const struct pfl_language_process *process, uint64_t structure,
                                struct pfl_hotspot_fact field);

/* A C string of the process, which is usually in libjvm's image. It is cut to fit. */
const char *pfl_hotspot_read_text(const struct pfl_language_process *process, uint64_t address,
                                  char *text, size_t capacity);

#endif
