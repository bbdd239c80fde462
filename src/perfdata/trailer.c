#include "perfdata/trailer.h"

#include <byteswap.h>
#include <errno.h>
#include <zlib.h>

#define TRAILER_MAGIC "PERFLET"

enum {
    TRAILER_VERSION = 1,
};

struct footer {
    uint64_t size; /* of the sections before it */
    uint32_t checksum;
    uint32_t version;
    char magic[8];
};

size_t pfl_trailer_begin_section(struct pfl_buffer *out, uint32_t kind)
{
    pfl_buffer_u32(out, kind);
    pfl_buffer_u32(out, 0);
    return out->size;
}

void pfl_trailer_end_section(struct pfl_buffer *out, size_t start)
{
    uint32_t size = (uint32_t)(out->size - start);
    pfl_buffer_patch(out, start - sizeof size, &size, sizeof size);
}

void pfl_trailer_put_footer(struct pfl_buffer *out)
{
    struct footer footer = {out->size, (uint32_t)crc32_z(0, out->bytes, out->size), TRAILER_VERSION,
                            TRAILER_MAGIC};
    pfl_buffer_put(out, &footer, sizeof footer);
}

int pfl_trailer_open(struct pfl_trailer *trailer, struct pfl_cursor file)
{
    *trailer = (struct pfl_trailer){pfl_cursor_over(NULL, 0), pfl_cursor_left(&file), false};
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
    *trailer = (struct pfl_trailer){in, (size_t)(in.at - before.at), swaps};
    return 0;
}

bool pfl_trailer_next(struct pfl_trailer *trailer, uint32_t *kind, struct pfl_cursor *section)
{
    struct pfl_cursor *in = &trailer->sections;
    if (!pfl_cursor_left(in))
        return false;
    *kind = pfl_cursor_ordered_u32(in, trailer->is_swapped);
    *section = pfl_cursor_split(in, pfl_cursor_ordered_u32(in, trailer->is_swapped));
    return !in->failed;
}
