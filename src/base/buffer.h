/*
 * The writing counterpart of the cursor: bytes in a growing or a fixed block. A write that does not
 * fit sets `failed` for good. All zeros is an empty, growing buffer.
 */
#ifndef PFL_BASE_BUFFER_H
#define PFL_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pfl_buffer {
    uint8_t *bytes;
    size_t size, capacity;
    bool fixed, failed;
};

static inline struct pfl_buffer pfl_buffer_over(void *bytes, size_t capacity)
{
    return (struct pfl_buffer){.bytes = bytes, .capacity = capacity, .fixed = true};
}

/* Appends bytes, or zeros if `bytes` is NULL. */
void pfl_buffer_put(struct pfl_buffer *buffer, const void *bytes, uint64_t size);
void pfl_buffer_u16(struct pfl_buffer *buffer, uint16_t value);
void pfl_buffer_u32(struct pfl_buffer *buffer, uint32_t value);
void pfl_buffer_u64(struct pfl_buffer *buffer, uint64_t value);
void pfl_buffer_uleb(struct pfl_buffer *buffer, uint64_t value);

/* With its terminator. */
void pfl_buffer_string(struct pfl_buffer *buffer, const char *text);

/* Appends zeros up to a multiple of `alignment`. */
void pfl_buffer_pad(struct pfl_buffer *buffer, size_t alignment);

/* Overwrites bytes that were put earlier. */
void pfl_buffer_patch(struct pfl_buffer *buffer, size_t offset, const void *bytes, size_t size);
void pfl_buffer_free(struct pfl_buffer *buffer);

#endif
