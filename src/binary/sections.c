#include "binary/sections.h"

#include "base/abi.h"
#include "base/buffer.h"

#include <errno.h>
#include <lzma.h>
#include <stdio.h>
#include <zstd.h>

#ifdef PFL_HAS_LIBDEFLATE
#include <libdeflate.h>
#else
#include <zlib.h>
#endif

enum {
    COMPRESSED_BY_ZSTD = 2,
    /* A section may inflate to the first, or to the second times its size. DWARF reaches 20. */
    ALWAYS_ALLOWED = 64 << 20,
    LARGEST_RATIO = 128,
};

static uint64_t limit_for(size_t packed_size)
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

static int inflate_section(struct pfl_image *image, Elf_Scn *section, Elf_Data *data)
{
    GElf_Chdr method;
    GElf_Shdr header;
    if (!gelf_getchdr(section, &method) || !gelf_getshdr(section, &header))
        return -EBADMSG;
    if (method.ch_type != ELFCOMPRESS_ZLIB && method.ch_type != COMPRESSED_BY_ZSTD)
        return -EOPNOTSUPP;
    if (method.ch_size > limit_for(data->d_size))
        return -EFBIG;

    void *bytes = malloc((size_t)method.ch_size + 1);
    if (!bytes || !pfl_vector_reserve(&image->inflated, image->inflated.count + 1)) {
        free(bytes);
        return -ENOMEM;
    }
    struct pfl_cursor packed =
        pfl_cursor_from(pfl_cursor_over(data->d_buf, data->d_size),
                        image->word_size == 8 ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr));
    if (!inflate_into(bytes, (size_t)method.ch_size, method.ch_type, packed)) {
        free(bytes);
        return -EBADMSG;
    }
    image->inflated.items[image->inflated.count++] = bytes;
    *data = (Elf_Data){bytes, ELF_T_BYTE, EV_CURRENT, (size_t)method.ch_size, 0, 1};
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    gelf_update_shdr(section, &header);
    return 0;
}

int pfl_section_bytes(const struct pfl_image *image, Elf_Scn *section, struct pfl_cursor *bytes)
{
    GElf_Shdr header;
    Elf_Data *data = gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
    int result = data ? 0 : -EBADMSG;
    if (data && (header.sh_flags & SHF_COMPRESSED))
        result = inflate_section((struct pfl_image *)image, section, data);
    *bytes = result == 0 ? pfl_cursor_over(data->d_buf, data->d_size) : pfl_cursor_over(NULL, 0);
    return result;
}

struct pfl_cursor pfl_section_named(const struct pfl_image *image, const char *name)
{
    GElf_Shdr header;
    struct pfl_cursor bytes;
    pfl_section_bytes(image, pfl_image_section(image, name, &header), &bytes);
    return bytes;
}

int pfl_section_check_old_form(Elf_Scn *section)
{
    Elf_Data *data = elf_getdata(section, NULL);
    struct pfl_cursor in = pfl_cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0);
    const void *magic = pfl_cursor_take(&in, 4);
    uint64_t size = pfl_cursor_ordered_u64(&in, !PFL_BIG_ENDIAN);
    return magic && !memcmp(magic, "ZLIB", 4) && size > limit_for(pfl_cursor_left(&in)) ? -EFBIG
                                                                                        : 0;
}

const char *pfl_section_explain(Elf_Scn *section, int result, char text[static 96])
{
    GElf_Chdr method = {0};
    gelf_getchdr(section, &method);
    if (result == -EOPNOTSUPP)
        snprintf(text, 96, "has compression type %u, and perflet reads only zlib (1) and zstd (2)",
                 method.ch_type);
    else if (result == -EFBIG)
        snprintf(text, 96, "would inflate to over %d times its size", LARGEST_RATIO);
    else
        snprintf(text, 96, "%s", result == -ENOMEM ? "does not fit in memory" : "is damaged");
    return text;
}

static int inflate_xz(struct pfl_cursor packed, struct pfl_buffer *out)
{
    uint8_t chunk[16 << 10];
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret state = lzma_stream_decoder(&stream, 2 * (uint64_t)ALWAYS_ALLOWED, 0);
    stream.next_in = packed.at;
    stream.avail_in = pfl_cursor_left(&packed);
    while (state == LZMA_OK && !out->failed && out->size <= limit_for(pfl_cursor_left(&packed))) {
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

int pfl_section_open_mini_debug(const struct pfl_image *image, struct pfl_image **inner)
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
