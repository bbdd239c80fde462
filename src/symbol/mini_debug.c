#include "symbol/mini_debug.h"

#include "base/buffer.h"
#include "binary/sections.h"

#include <errno.h>
#include <lzma.h>

enum {
    MOST_DECODER_MEMORY = 128 << 20,
};

static int inflate_xz(struct pfl_cursor packed, struct pfl_buffer *out)
{
    uint8_t chunk[16 << 10];
    uint64_t limit = pfl_section_size_limit(pfl_cursor_left(&packed));
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret state = lzma_stream_decoder(&stream, MOST_DECODER_MEMORY, 0);
    stream.next_in = packed.at;
    stream.avail_in = pfl_cursor_left(&packed);
    while (state == LZMA_OK && !out->failed && out->size <= limit) {
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        state = lzma_code(&stream, LZMA_FINISH);
        pfl_buffer_put(out, chunk, sizeof chunk - stream.avail_out);
    }
    lzma_end(&stream);
    return out->failed                ? -ENOMEM
           : state == LZMA_STREAM_END ? 0
           : state == LZMA_OK         ? -EFBIG
                                      : -EBADMSG;
}

int pfl_mini_debug_open(const struct pfl_image *image, struct pfl_image **inner)
{
    struct pfl_cursor packed = pfl_section_named(image, ".gnu_debugdata");
    struct pfl_buffer bytes = {0};
    int result = pfl_cursor_left(&packed) ? inflate_xz(packed, &bytes) : -ENOENT;
    *inner = NULL;
    if (result == 0)
        result = pfl_image_open_memory(bytes.bytes, bytes.size, inner);
    pfl_buffer_free(&bytes);
    return result;
}
