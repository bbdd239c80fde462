/* The wire format of Protocol Buffers. */
#ifndef PFL_FORMAT_PROTOBUF_H
#define PFL_FORMAT_PROTOBUF_H

#include "base/buffer.h"

#include <endian.h>

enum {
    PFL_WIRE_NUMBER = 0,
    PFL_WIRE_FIXED64 = 1,
    PFL_WIRE_BYTES = 2,
};

static inline void pfl_proto_number(struct pfl_buffer *out, unsigned field, uint64_t number)
{
    pfl_buffer_uleb(out, field << 3 | PFL_WIRE_NUMBER);
    pfl_buffer_uleb(out, number);
}

static inline void pfl_proto_fixed64(struct pfl_buffer *out, unsigned field, uint64_t number)
{
    pfl_buffer_uleb(out, field << 3 | PFL_WIRE_FIXED64);
    pfl_buffer_u64(out, htole64(number));
}

static inline void pfl_proto_bytes(struct pfl_buffer *out, unsigned field, const void *bytes,
                                   size_t size)
{
    pfl_buffer_uleb(out, field << 3 | PFL_WIRE_BYTES);
    pfl_buffer_uleb(out, size);
    pfl_buffer_put(out, bytes, size);
}

/* Leaves `inner` empty for the next. */
static inline void pfl_proto_inner(struct pfl_buffer *out, unsigned field, struct pfl_buffer *inner)
{
    pfl_proto_bytes(out, field, inner->bytes, inner->size);
    out->failed |= inner->failed;
    inner->size = 0;
}

#endif
