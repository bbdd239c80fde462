#include "store/frame_loader.h"

void pfl_frame_loader_free(struct pfl_frame_loader *loader)
{
    pfl_pool_free(&loader->binaries);
    pfl_buffer_free(&loader->text);
    pfl_vector_free(&loader->calls);
}

static struct pfl_identity read_build_id(struct pfl_cursor hex)
{
    struct pfl_identity identity = {0};
    for (const char *pair;
         identity.build_id_size < PFL_BUILD_ID_LARGEST && (pair = pfl_cursor_take(&hex, 2));)
        identity.build_id[identity.build_id_size++] =
            (uint8_t)strtoul((char[]){pair[0], pair[1], '\0'}, NULL, 16);
    return identity;
}

/* NULL without memory. */
static struct pfl_profile_binary *find_binary(struct pfl_frame_loader *loader,
                                              struct pfl_builder *builder,
                                              const struct pfl_frame_row *row)
{
    struct pfl_buffer *key = &loader->text;
    key->size = 0;
    pfl_row_copy_string(row->binary, key);
    pfl_row_copy_string(row->build_id, key);
    int number = key->failed ? -1 : pfl_pool_add(&loader->binaries, key->bytes, key->size);
    if (number < 0 || (size_t)number < builder->profile->binaries.count)
        return number < 0 ? NULL : builder->profile->binaries.items[number];

    struct pfl_profile_binary *binary = pfl_builder_add_binary(builder);
    if (!binary || !(binary->names = pfl_name_table_create((const char *)key->bytes, 0)))
        return NULL;
    binary->path = binary->names->path;
    binary->identity = read_build_id(row->build_id);
    binary->kind = (enum pfl_binary_kind)PFL_MIN(row->kind, PFL_BINARY_MEMORY);
    binary->index = binary->position;
    binary->is_unreadable = true; /* a debug package would come too late for its names */
    return binary;
}

/* An empty string becomes NULL. False without memory. */
static bool keep(struct pfl_name_table *table, struct pfl_cursor string, const char **kept)
{
    size_t length = strnlen((const char *)string.at, pfl_cursor_left(&string));
    int number = length ? pfl_pool_add(&table->strings, string.at, length) : 0;
    *kept = length && number >= 0 ? table->strings.entries.items[number].bytes : NULL;
    return number >= 0;
}

static uint32_t locate(struct pfl_frame_loader *loader, struct pfl_builder *builder,
                       struct pfl_profile_binary *binary, const struct pfl_frame_row *row)
{
    const struct perflet_frame *frame =
        pfl_name_table_add(binary->names, row->offset, loader->calls.items, loader->calls.count);
    return frame ? pfl_builder_location(builder, (struct pfl_location){row->offset, binary, frame},
                                        row->id)
                 : 0;
}

uint32_t pfl_frame_loader_add(struct pfl_frame_loader *loader, struct pfl_builder *builder,
                              const struct pfl_frame_row *row)
{
    struct pfl_profile_binary *binary = find_binary(loader, builder, row);
    if (!binary)
        return 0;
    loader->calls.count = 0;
    struct pfl_cursor calls = row->calls;
    for (struct pfl_call_row call; pfl_call_row_next(&calls, &call);) {
        struct perflet_frame frame = {
            .line = call.line, .flags = call.flags, .function_offset = row->function_offset};
        if (!keep(binary->names, call.function, &frame.function) ||
            !keep(binary->names, call.signature, &frame.signature) ||
            !keep(binary->names, call.declaration, &frame.declaration) ||
            !keep(binary->names, call.file, &frame.file))
            return 0;
        frame.function = frame.function ?: "";
        if (!pfl_vector_push(&loader->calls, frame))
            return 0;
    }
    return locate(loader, builder, binary, row);
}

uint32_t pfl_frame_loader_add_unknown(struct pfl_frame_loader *loader, struct pfl_builder *builder)
{
    struct pfl_frame_row row = {
        .binary = pfl_cursor_over(PFL_UNKNOWN_PATH, strlen(PFL_UNKNOWN_PATH)),
        .build_id = pfl_cursor_over(NULL, 0),
        .kind = PFL_BINARY_MEMORY,
    };
    struct perflet_frame frame = {.function = PFL_UNKNOWN_PATH, .flags = PERFLET_FRAME_UNNAMED};
    struct pfl_profile_binary *binary = find_binary(loader, builder, &row);
    loader->calls.count = 0;
    return binary && pfl_vector_push(&loader->calls, frame) ? locate(loader, builder, binary, &row)
                                                            : 0;
}
