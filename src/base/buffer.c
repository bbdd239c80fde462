#include "base/buffer.h"

#include "base/macros.h"
#include "base/vector.h"

static bool make_room(struct pfl_buffer *buffer, uint64_t size)
{
    if (size > buffer->capacity - buffer->size && !buffer->fixed && size < SIZE_MAX / 4)
        buffer->bytes =
            pfl_vector_grow(buffer->bytes, &buffer->capacity, buffer->size + (size_t)size, 1);
    buffer->failed |= size > buffer->capacity - buffer->size;
    return !buffer->failed;
}

void pfl_buffer_put(struct pfl_buffer *buffer, const void *bytes, uint64_t size)
{
    if (!size || !make_room(buffer, size))
        return;
    if (bytes)
        memcpy(buffer->bytes + buffer->size, bytes, (size_t)size);
    else
        memset(buffer->bytes + buffer->size, 0, (size_t)size);
    buffer->size += (size_t)size;
}

void pfl_buffer_u16(struct pfl_buffer *buffer, uint16_t value)
{
    pfl_buffer_put(buffer, &value, sizeof value);
}

void pfl_buffer_u32(struct pfl_buffer *buffer, uint32_t value)
{
    pfl_buffer_put(buffer, &value, sizeof value);
}

void pfl_buffer_u64(struct pfl_buffer *buffer, uint64_t value)
{
    pfl_buffer_put(buffer, &value, sizeof value);
}

void pfl_buffer_uleb(struct pfl_buffer *buffer, uint64_t value)
{
    uint8_t spare[10];
    bool is_roomy = !buffer->failed && buffer->capacity - buffer->size >= sizeof spare;
    uint8_t *bytes = is_roomy ? buffer->bytes + buffer->size : spare;
    size_t size = 0;
    for (; value > 0x7f; value >>= 7)
        bytes[size++] = (uint8_t)(value | 0x80);
    bytes[size++] = (uint8_t)value;
    if (is_roomy)
        buffer->size += size;
    else
        pfl_buffer_put(buffer, spare, size);
}

void pfl_buffer_string(struct pfl_buffer *buffer, const char *text)
{
    pfl_buffer_put(buffer, text, strlen(text) + 1);
}

void pfl_buffer_pad(struct pfl_buffer *buffer, size_t alignment)
{
    pfl_buffer_put(buffer, NULL, pfl_align(buffer->size, alignment) - buffer->size);
}

void pfl_buffer_patch(struct pfl_buffer *buffer, size_t offset, const void *bytes, size_t size)
{
    if (!buffer->failed)
        memcpy(buffer->bytes + offset, bytes, size);
}

void pfl_buffer_free(struct pfl_buffer *buffer)
{
    if (!buffer->fixed)
        free(buffer->bytes);
    *buffer = (struct pfl_buffer){0};
}
