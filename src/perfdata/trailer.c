#include "perfdata/trailer.h"

#include <byteswap.h>
#include <errno.h>
#include <zlib.h>

#define TRAILER_MAGIC "PERFLET"

enum {
    TRAILER_VERSION = 1,
    SECTION_NAMES = 1,
    SECTION_REUSES = 2,
    SECTION_IMAGE = 3,
};

struct footer {
    uint64_t size; /* of the sections before it */
    uint32_t checksum;
    uint32_t version;
    char magic[8];
};

static void encode_frames(struct pfl_names *names, const struct perflet_frame *innermost,
                          struct pfl_buffer *out)
{
    size_t count = 1;
    for (const struct perflet_frame *frame = innermost; frame->inlined_into;
         frame = frame->inlined_into)
        count++;
    pfl_buffer_uleb(out, innermost->function_offset);
    pfl_buffer_uleb(out, count);

    /* The strings are in the pool already, so adding them only finds their numbers. */
    for (const struct perflet_frame *frame = innermost; frame; frame = frame->inlined_into) {
        int function = pfl_pool_add(&names->strings, frame->function, strlen(frame->function));
        int file =
            frame->file ? pfl_pool_add(&names->strings, frame->file, strlen(frame->file)) : -1;
        pfl_buffer_uleb(out, (uint64_t)function + 1);
        pfl_buffer_uleb(out, (uint64_t)file + 1);
        pfl_buffer_uleb(out, frame->line);
        pfl_buffer_uleb(out, frame->flags);
    }
}

/* Returns where its contents start. */
static size_t begin_section(struct pfl_buffer *out, uint32_t kind, const struct pfl_binary *binary)
{
    const struct pfl_identity *identity = &binary->identity;
    pfl_buffer_u32(out, kind);
    pfl_buffer_u32(out, 0);
    size_t start = out->size;
    pfl_buffer_string(out, binary->path);
    pfl_buffer_uleb(out, identity->inode);
    pfl_buffer_uleb(out, identity->generation);
    pfl_buffer_uleb(out, identity->build_id_size);
    pfl_buffer_put(out, identity->build_id, identity->build_id_size);
    return start;
}

static void end_section(struct pfl_buffer *out, size_t start)
{
    uint32_t size = (uint32_t)(out->size - start);
    pfl_buffer_patch(out, start - sizeof size, &size, sizeof size);
}

static void encode_names(struct pfl_names *names, struct pfl_buffer *out)
{
    size_t start = begin_section(out, SECTION_NAMES, names->binary);
    pfl_buffer_uleb(out, names->strings.entries.count);
    pfl_vector_each (entry, &names->strings.entries)
        pfl_buffer_string(out, entry->bytes);

    pfl_buffer_uleb(out, names->by_offset.count);
    for (size_t i = 0; i < names->by_offset.capacity; i++) {
        struct pfl_map_slot slot = names->by_offset.slots[i];
        if (slot.value) {
            pfl_buffer_uleb(out, slot.key);
            encode_frames(names, (const void *)(uintptr_t)slot.value, out);
        }
    }
    end_section(out, start);

    const struct pfl_jit *jit = names->binary->jit;
    if (!jit || !jit->reuses.count)
        return;
    start = begin_section(out, SECTION_REUSES, names->binary);
    pfl_vector_each (reuse, &jit->reuses) {
        uint64_t fields[] = {reuse->time, reuse->start, reuse->size, reuse->offset};
        for (size_t i = 0; i < PFL_COUNT(fields); i++)
            pfl_buffer_uleb(out, fields[i]);
    }
    end_section(out, start);
}

static void encode_footer(struct pfl_buffer *out)
{
    struct footer footer = {out->size, (uint32_t)crc32_z(0, out->bytes, out->size), TRAILER_VERSION,
                            TRAILER_MAGIC};
    pfl_buffer_put(out, &footer, sizeof footer);
}

void pfl_trailer_encode(const struct pfl_name_set *set, struct pfl_buffer *out)
{
    pfl_vector_each (names, &set->by_binary)
        if (*names)
            encode_names(*names, out);
    encode_footer(out);
}

void pfl_trailer_encode_for_elsewhere(const struct pfl_name_set *set,
                                      const struct pfl_binaries *binaries, struct pfl_buffer *out)
{
    pfl_vector_each (names, &set->by_binary)
        if (*names && ((*names)->binary->jit || (*names)->binary->kind == PFL_BINARY_KERNEL))
            encode_names(*names, out);
    pfl_vector_each (binary, &binaries->list) {
        if ((*binary)->kind == PFL_BINARY_VDSO && (*binary)->image) {
            size_t start = begin_section(out, SECTION_IMAGE, *binary);
            pfl_buffer_put(out, (*binary)->image->bytes, (*binary)->image->size);
            end_section(out, start);
        }
    }
    encode_footer(out);
}

static const char *take_string_number(struct pfl_cursor *in, const struct pfl_names *names)
{
    uint64_t number = pfl_cursor_uleb(in);
    if (number > names->strings.entries.count)
        pfl_cursor_fail(in);
    return number && !in->failed ? names->strings.entries.items[number - 1].bytes : NULL;
}

static int decode_offsets(struct pfl_cursor *in, struct pfl_names *names)
{
    PFL_VECTOR(struct perflet_frame) frames = {0};
    int result = 0;
    for (uint64_t left = pfl_cursor_uleb(in); left && result == 0; left--) {
        uint64_t offset = pfl_cursor_uleb(in);
        uint64_t function_offset = pfl_cursor_uleb(in);
        uint64_t count = pfl_cursor_uleb(in);
        for (frames.count = 0; frames.count < count && result == 0;) {
            struct perflet_frame frame = {.function = take_string_number(in, names)};
            frame.function_offset = function_offset;
            frame.file = take_string_number(in, names);
            frame.line = (uint32_t)pfl_cursor_uleb(in);
            frame.flags = (uint32_t)pfl_cursor_uleb(in);
            result = !frame.function ? -EBADMSG : pfl_vector_push(&frames, frame) ? 0 : -ENOMEM;
        }
        if (result == 0)
            result = count && !in->failed ? pfl_names_add(names, offset, frames.items, frames.count)
                                          : -EBADMSG;
    }
    pfl_vector_free(&frames);
    return result;
}

static int decode_names(struct pfl_cursor in, struct pfl_names *names)
{
    if (!names)
        return -ENOMEM;
    uint64_t count = pfl_cursor_uleb(&in);
    for (uint64_t i = 0; i < count; i++) {
        const char *text = pfl_cursor_string(&in);
        int number = pfl_pool_add(&names->strings, text, strlen(text));
        if (number < 0 || (uint64_t)number != i || in.failed)
            return number < 0 ? number : -EBADMSG;
    }
    return decode_offsets(&in, names);
}

static int decode_reuses(struct pfl_cursor in, struct pfl_jit *jit)
{
    while (jit && pfl_cursor_left(&in)) {
        struct pfl_jit_reuse reuse = {.time = pfl_cursor_uleb(&in)};
        reuse.start = pfl_cursor_uleb(&in);
        reuse.size = pfl_cursor_uleb(&in);
        reuse.offset = pfl_cursor_uleb(&in);
        if (!pfl_vector_push(&jit->reuses, reuse))
            return -ENOMEM;
    }
    return in.failed ? -EBADMSG : 0;
}

static int decode_section(uint32_t kind, struct pfl_cursor in, struct pfl_binaries *binaries,
                          struct pfl_name_set *set)
{
    const char *path = pfl_cursor_string(&in);
    struct pfl_identity identity = {.inode = pfl_cursor_uleb(&in)};
    identity.generation = pfl_cursor_uleb(&in);
    uint64_t id_size = pfl_cursor_uleb(&in);
    if (id_size > sizeof identity.build_id)
        return -EBADMSG;
    identity.build_id_size = (uint32_t)id_size;
    pfl_cursor_copy(&in, identity.build_id, identity.build_id_size);
    struct pfl_binary *binary = pfl_binaries_get(binaries, path, &identity);
    if (!binary)
        return -ENOMEM;

    if (binary->jit)
        binary->jit->is_loaded = true; /* whatever has its pid in /tmp now is another process's */
    if (kind == SECTION_NAMES)
        return decode_names(in, pfl_name_set_get(set, binary));
    if (kind == SECTION_REUSES)
        return decode_reuses(in, binary->jit);
    struct pfl_image *image;
    int result = pfl_image_open_memory(in.at, pfl_cursor_left(&in), &image);
    pfl_binary_adopt(binary, result, image);
    return 0;
}

int pfl_trailer_decode(struct pfl_cursor file, struct pfl_binaries *binaries,
                       struct pfl_name_set *set)
{
    struct footer footer;
    struct pfl_cursor before =
        pfl_cursor_split(&file, (uint64_t)pfl_cursor_left(&file) - sizeof footer);
    pfl_cursor_copy(&file, &footer, sizeof footer);
    if (memcmp(footer.magic, TRAILER_MAGIC, sizeof footer.magic) != 0)
        return 0;
    bool swaps = footer.version == bswap_32(TRAILER_VERSION);
    if (footer.version != TRAILER_VERSION && !swaps)
        return -EOPNOTSUPP;
    struct pfl_cursor in = pfl_cursor_from(
        before, pfl_cursor_left(&before) - (swaps ? bswap_64(footer.size) : footer.size));
    if (in.failed || crc32_z(0, in.at, pfl_cursor_left(&in)) !=
                         (swaps ? bswap_32(footer.checksum) : footer.checksum))
        return -EBADMSG;

    int result = 0;
    while (result == 0 && pfl_cursor_left(&in)) {
        uint32_t kind = pfl_cursor_u32(&in);
        uint32_t size = pfl_cursor_u32(&in);
        struct pfl_cursor section = pfl_cursor_split(&in, swaps ? bswap_32(size) : size);
        kind = swaps ? bswap_32(kind) : kind;
        if (in.failed)
            result = -EBADMSG;
        else if (kind >= SECTION_NAMES && kind <= SECTION_IMAGE)
            result = decode_section(kind, section, binaries, set);
    }
    return result;
}
