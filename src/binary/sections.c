#include "binary/sections.h"

#include "base/abi.h"
#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <zstd.h>

#ifdef PFL_HAS_LIBDEFLATE
#include <libdeflate.h>
#else
#include <zlib.h>
#endif

enum {
    COMPRESSED_BY_ZSTD = 2,
    ALWAYS_ALLOWED = 64 << 20,
    LARGEST_RATIO = 128, /* real DWARF reaches 20 */
};

uint64_t pfl_section_size_limit(size_t packed_size)
{
    return PFL_MIN(PFL_MAX((uint64_t)packed_size * LARGEST_RATIO, ALWAYS_ALLOWED), SIZE_MAX / 2);
}

static bool inflate_into(void *bytes, size_t size, unsigned method, struct pfl_cursor packed)
{
    if (method == COMPRESSED_BY_ZSTD)
        return ZSTD_decompress(bytes, size, packed.at, pfl_cursor_left(&packed)) == size;
#ifdef PFL_HAS_LIBDEFLATE
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool is_whole =
        inflater && libdeflate_zlib_decompress(inflater, packed.at, pfl_cursor_left(&packed), bytes,
                                               size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return is_whole;
#else
    uLongf written = size;
    return uncompress(bytes, &written, packed.at, pfl_cursor_left(&packed)) == Z_OK &&
           written == size;
#endif
}

/* Leaves the compressed data in `in`. The method is 0 for a section that is not compressed. */
static unsigned read_compression(const struct pfl_image *image, const struct pfl_section *section,
                                 struct pfl_cursor *in, uint64_t *size)
{
    *in = pfl_image_section_bytes(image, (size_t)(section - image->sections.items));
    *size = pfl_cursor_left(in);
    if (section->header.sh_flags & SHF_COMPRESSED) {
        uint32_t method = pfl_cursor_ordered_u32(in, image->form.is_swapped);
        pfl_cursor_take(in, image->form.is_wide ? 4 : 0);
        *size = pfl_elf_word(in, image->form);
        pfl_elf_word(in, image->form); /* alignment */
        return method;
    }
    if (!pfl_text_starts_with(section->name, ".zdebug_") || *size < 4 ||
        memcmp(in->at, "ZLIB", 4) != 0)
        return 0;
    pfl_cursor_take(in, 4);
    *size = pfl_cursor_ordered_u64(in, !PFL_BIG_ENDIAN);
    return ELFCOMPRESS_ZLIB;
}

int pfl_section_read(const struct pfl_image *image, const struct pfl_section *section,
                     struct pfl_section_contents *contents)
{
    struct pfl_cursor stored;
    uint64_t size;
    unsigned method = read_compression(image, section, &stored, &size);
    *contents = (struct pfl_section_contents){pfl_cursor_over(NULL, 0), NULL, method};
    if (stored.failed)
        return -EBADMSG;
    if (!method) {
        contents->bytes = stored;
        return 0;
    }
    if (method != ELFCOMPRESS_ZLIB && method != COMPRESSED_BY_ZSTD)
        return -EOPNOTSUPP;
    if (size > pfl_section_size_limit(pfl_cursor_left(&stored)))
        return -EFBIG;

    void *bytes = malloc((size_t)size + 1);
    if (!bytes)
        return -ENOMEM;
    if (!inflate_into(bytes, (size_t)size, method, stored)) {
        free(bytes);
        return -EBADMSG;
    }
    contents->bytes = pfl_cursor_over(bytes, (size_t)size);
    contents->inflated = bytes;
    return 0;
}

struct pfl_cursor pfl_section_named(const struct pfl_image *image, const char *name)
{
    struct pfl_section *section = (struct pfl_section *)pfl_image_find_section(image, name);
    if (!section)
        return pfl_cursor_over(NULL, 0);

    pthread_mutex_t *lock = (pthread_mutex_t *)&image->cache_lock;
    pthread_mutex_lock(lock);
    if (!section->cache.inflated)
        pfl_section_read(image, section, &section->cache);
    struct pfl_cursor bytes = section->cache.bytes;
    pthread_mutex_unlock(lock);
    return bytes;
}

const char *pfl_section_explain(const struct pfl_section_contents *contents, int result,
                                char text[static 96])
{
    if (result == -EOPNOTSUPP)
        snprintf(text, 96, "has compression type %u, and perflet reads only zlib (1) and zstd (2)",
                 contents ? contents->compression : 0);
    else if (result == -EFBIG)
        snprintf(text, 96, "would inflate to over %d times its size", LARGEST_RATIO);
    else
        snprintf(text, 96, "%s", result == -ENOMEM ? "does not fit in memory" : "is damaged");
    return text;
}
