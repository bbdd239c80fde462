#include "format/gzip.h"

#include "base/macros.h"

#include <errno.h>
#include <limits.h>
#include <zlib.h>

enum {
    LEVEL = 4, /* higher ones take several times as long on lists of small numbers */
    WITH_GZIP_HEADER = 16,
    MEMORY_LEVEL = 8,
};

int pfl_gzip(const struct pfl_buffer *plain, struct pfl_buffer *packed)
{
    z_stream stream = {.next_in = plain->bytes};
    if (plain->failed || deflateInit2(&stream, LEVEL, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
                                      MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return -ENOMEM;

    int code = Z_OK;
    for (size_t left = plain->size; code == Z_OK;) {
        uint8_t chunk[1 << 14];
        if (!stream.avail_in) {
            stream.avail_in = (uInt)PFL_MIN(left, INT_MAX);
            left -= stream.avail_in;
        }
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        code = deflate(&stream, left ? Z_NO_FLUSH : Z_FINISH);
        pfl_buffer_put(packed, chunk, sizeof chunk - stream.avail_out);
    }
    deflateEnd(&stream);
    return code == Z_STREAM_END && !packed->failed ? 0 : -ENOMEM;
}
