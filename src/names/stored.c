#include "names/stored.h"

#include "runtime/generated_code.h"

#include <errno.h>

bool pfl_stored_names_has_kind(uint32_t kind)
{
    return kind == PFL_TRAILER_NAMES || kind == PFL_TRAILER_REUSES ||
           kind == PFL_TRAILER_SIGNATURES;
}

static size_t begin_section(struct pfl_buffer *out, uint32_t kind, const struct pfl_binary *binary)
{
    const struct pfl_identity *identity = &binary->identity;
    size_t start = pfl_trailer_begin_section(out, kind);
    pfl_buffer_string(out, binary->path);
    pfl_buffer_uleb(out, identity->inode);
    pfl_buffer_uleb(out, identity->generation);
    pfl_buffer_uleb(out, identity->build_id_size);
    pfl_buffer_put(out, identity->build_id, identity->build_id_size);
    return start;
}

/* A table's strings, numbered from 1, by their addresses. */
static void put_string(struct pfl_buffer *out, const struct pfl_map *numbers, const char *text)
{
    pfl_buffer_uleb(out, text ? pfl_map_get(numbers, (uintptr_t)text) : 0);
}

static void put_frames(struct pfl_buffer *out, const struct pfl_map *numbers,
                       const struct perflet_frame *innermost)
{
    size_t count = 0;
    for (const struct perflet_frame *frame = innermost; frame; frame = frame->inlined_into)
        count++;
    pfl_buffer_uleb(out, innermost->offset);
    pfl_buffer_uleb(out, innermost->function_offset);
    pfl_buffer_uleb(out, count);
    for (const struct perflet_frame *frame = innermost; frame; frame = frame->inlined_into) {
        put_string(out, numbers, frame->function);
        put_string(out, numbers, frame->file);
        pfl_buffer_uleb(out, frame->line);
        pfl_buffer_uleb(out, frame->flags);
    }
}

static void put_signatures(struct pfl_buffer *out, const struct pfl_map *numbers,
                           const struct perflet_frame *innermost)
{
    bool has_any = false;
    for (const struct perflet_frame *frame = innermost; frame; frame = frame->inlined_into)
        has_any |= frame->signature || frame->declaration;
    if (!has_any)
        return;
    pfl_buffer_uleb(out, innermost->offset);
    for (const struct perflet_frame *frame = innermost; frame; frame = frame->inlined_into) {
        put_string(out, numbers, frame->signature);
        put_string(out, numbers, frame->declaration);
    }
}

static void save_table(struct pfl_binary *binary, const struct pfl_name_table *table,
                       struct pfl_buffer *out)
{
    struct pfl_map numbers = {0};
    size_t start = begin_section(out, PFL_TRAILER_NAMES, binary);
    pfl_buffer_uleb(out, table->strings.entries.count);
    pfl_vector_each (entry, &table->strings.entries) {
        pfl_buffer_string(out, entry->bytes);
        out->failed |= !pfl_map_set(&numbers, (uintptr_t)entry->bytes, numbers.count + 1);
    }
    pfl_buffer_uleb(out, table->by_offset.count);
    const struct perflet_frame *frame;
    for (size_t at = 0; (frame = pfl_map_next_pointer(&table->by_offset, &at));)
        put_frames(out, &numbers, frame);
    pfl_trailer_end_section(out, start);

    start = begin_section(out, PFL_TRAILER_SIGNATURES, binary);
    for (size_t at = 0; (frame = pfl_map_next_pointer(&table->by_offset, &at));)
        put_signatures(out, &numbers, frame);
    pfl_trailer_end_section(out, start);
    if (binary->generated) {
        start = begin_section(out, PFL_TRAILER_REUSES, binary);
        pfl_generated_save(binary, out);
        pfl_trailer_end_section(out, start);
    }
    pfl_map_free(&numbers);
}

void pfl_stored_names_save(const struct pfl_name_cache *cache, bool includes_files,
                           struct pfl_buffer *out)
{
    /* A reader meets the binaries here first, and takes the first file for the program. */
    struct numbered_resolver {
        uint64_t number;
        const struct pfl_resolver *resolver;
    };
    PFL_VECTOR(struct numbered_resolver) sorted = {0};
    pfl_vector_each (entry, &cache->entries) {
        const struct pfl_binary *binary = *entry ? (*entry)->resolver->subject.binary : NULL;
        if (binary && !binary->frame_table &&
            (includes_files || binary->generated || binary->kind == PFL_BINARY_KERNEL))
            out->failed |= !pfl_vector_push(
                &sorted, (struct numbered_resolver){binary->number, (*entry)->resolver});
    }
    pfl_vector_sort_by_key(&sorted);
    pfl_vector_each (each, &sorted)
        save_table(each->resolver->subject.binary, each->resolver->table, out);
    pfl_vector_free(&sorted);
}

void pfl_stored_names_save_vdsos(const struct pfl_binaries *binaries, struct pfl_buffer *out)
{
    pfl_vector_each (binary, &binaries->list) {
        if (*binary && (*binary)->kind == PFL_BINARY_VDSO && (*binary)->image) {
            size_t start = begin_section(out, PFL_TRAILER_IMAGE, *binary);
            pfl_buffer_put(out, (*binary)->image->bytes, (*binary)->image->size);
            pfl_trailer_end_section(out, start);
        }
    }
}

static const char *take_string(struct pfl_cursor *in, const struct pfl_name_table *table)
{
    uint64_t number = pfl_cursor_uleb(in);
    if (number > table->strings.entries.count)
        pfl_cursor_fail(in);
    return number && !in->failed ? table->strings.entries.items[number - 1].bytes : NULL;
}

static int restore_frames(struct pfl_cursor *in, struct pfl_name_table *table,
                          pfl_frame_list *frames)
{
    uint64_t offset = pfl_cursor_uleb(in);
    uint64_t function_offset = pfl_cursor_uleb(in);
    uint64_t count = pfl_cursor_uleb(in);
    for (frames->count = 0; frames->count < count;) {
        struct perflet_frame frame = {.function = take_string(in, table)};
        frame.function_offset = function_offset;
        frame.file = take_string(in, table);
        frame.line = (uint32_t)pfl_cursor_uleb(in);
        frame.flags = (uint32_t)pfl_cursor_uleb(in);
        if (!frame.function || !pfl_vector_push(frames, frame))
            return frame.function ? -ENOMEM : -EBADMSG;
    }
    if (!count || in->failed)
        return -EBADMSG;
    return pfl_name_table_add(table, offset, frames->items, frames->count) ? 0 : -ENOMEM;
}

static int restore_names(struct pfl_cursor in, struct pfl_name_table *table)
{
    uint64_t count = pfl_cursor_uleb(&in);
    for (uint64_t i = 0; i < count; i++) {
        const char *text = pfl_cursor_string(&in);
        int number = pfl_pool_add(&table->strings, text, strlen(text));
        if (number < 0 || (uint64_t)number != i || in.failed)
            return number < 0 ? number : -EBADMSG;
    }
    pfl_frame_list frames = {0};
    int result = 0;
    for (uint64_t left = pfl_cursor_uleb(&in); left && result == 0; left--)
        result = restore_frames(&in, table, &frames);
    pfl_vector_free(&frames);
    return result;
}

static int restore_signatures(struct pfl_cursor in, struct pfl_name_table *table)
{
    while (pfl_cursor_left(&in)) {
        /* Nothing else has seen these frames yet. */
        struct perflet_frame *frame = pfl_map_get_pointer(&table->by_offset, pfl_cursor_uleb(&in));
        if (!frame)
            return -EBADMSG;
        do {
            frame->signature = take_string(&in, table);
            frame->declaration = take_string(&in, table);
        } while (frame++->inlined_into);
    }
    return in.failed ? -EBADMSG : 0;
}

static int take_binary(struct pfl_cursor *in, struct pfl_binaries *binaries,
                       struct pfl_binary **binary)
{
    const char *path = pfl_cursor_string(in);
    struct pfl_identity identity = {.inode = pfl_cursor_uleb(in)};
    identity.generation = pfl_cursor_uleb(in);
    uint64_t id_size = pfl_cursor_uleb(in);
    if (id_size > sizeof identity.build_id)
        return -EBADMSG;
    identity.build_id_size = (uint32_t)id_size;
    pfl_cursor_copy(in, identity.build_id, identity.build_id_size);
    *binary = identity.inode && strcmp(path, PFL_ANONYMOUS_PATH) == 0
                  ? pfl_generated_get(binaries, (uint32_t)identity.inode, identity.generation)
                  : pfl_binaries_get(binaries, path, &identity);
    return *binary ? 0 : -ENOMEM;
}

int pfl_stored_names_restore(struct pfl_name_cache *cache, struct pfl_binaries *binaries,
                             uint32_t kind, struct pfl_cursor section, time_t end)
{
    if (kind != PFL_TRAILER_IMAGE && !pfl_stored_names_has_kind(kind))
        return 0;
    struct pfl_binary *binary;
    int result = take_binary(&section, binaries, &binary);
    if (result < 0)
        return result;
    if (kind == PFL_TRAILER_IMAGE) {
        struct pfl_image *image;
        result = pfl_image_open_memory(section.at, pfl_cursor_left(&section), &image);
        pfl_binary_adopt(binary, result, image);
        return 0;
    }

    struct pfl_name_entry *entry = pfl_name_cache_entry(cache, binary);
    if (!entry)
        return -ENOMEM;
    entry->resolver->stored = PFL_STORED_UNCHECKED;
    if (binary->generated)
        result = pfl_generated_restore(
            binary, kind == PFL_TRAILER_REUSES ? section : pfl_cursor_over(NULL, 0), end);
    if (result < 0 || kind == PFL_TRAILER_REUSES)
        return result;
    return (kind == PFL_TRAILER_NAMES ? restore_names : restore_signatures)(section,
                                                                            entry->resolver->table);
}
