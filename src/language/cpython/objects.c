#include "language/cpython/objects.h"

enum {
    LARGEST_STRING_HEADER = 80,
    MOST_CHARACTERS = 1024,
    COMPACT = 1 << 3, /* in the state, from its kind on */
    ASCII = 1 << 4,
    ESCAPED_BYTES = 0xdc00, /* os.fsdecode() adds this to a byte that it cannot decode */
};

uint64_t pfl_python_read_word(const struct pfl_python_heap *heap, uint64_t address)
{
    uint64_t word;
    return pfl_language_read(heap->process, address, sizeof word, &word) ? word : 0;
}

/* Writes up to four bytes, and returns their end. */
static char *put_character(char *out, uint32_t character)
{
    if (character < 0x80 || (character & ~0x7fu) == ESCAPED_BYTES + 0x80) {
        *out++ = (char)character;
        return out;
    }
    unsigned following = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    *out++ = (char)(0xff80u >> following | character >> 6 * following);
    while (following--)
        *out++ = (char)(0x80 | (character >> 6 * following & 0x3f));
    return out;
}

bool pfl_python_read_text(const struct pfl_python_heap *heap, uint64_t object,
                          char text[static PFL_PYTHON_LONGEST_TEXT])
{
    const struct pfl_python_layout *layout = heap->layout;
    uint8_t header[LARGEST_STRING_HEADER];
    if (!pfl_python_may_point(object) ||
        !pfl_language_read(heap->process, object, layout->string.ascii_data, header))
        return false;
    uint32_t state = pfl_python_u32(header, layout->string.state) >> layout->string.kind_bit;
    size_t width = state & 7;
    uint64_t length = pfl_python_u64(header, layout->object.length);
    if ((width != 1 && width != 2 && width != 4) || length > INT32_MAX)
        return false;

    uint64_t data = object + layout->string.compact_data;
    if (!(state & COMPACT))
        data = pfl_python_read_word(heap, data);
    else if (state & ASCII)
        data = object + layout->string.ascii_data;
    uint8_t characters[4 * MOST_CHARACTERS];
    size_t size = (size_t)PFL_MIN(length, MOST_CHARACTERS) * width;
    if (size && !pfl_language_read(heap->process, data, size, characters))
        return false;

    char *out = text;
    for (size_t at = 0; at < size && out + 4 < text + PFL_PYTHON_LONGEST_TEXT; at += width) {
        uint32_t character = 0;
        memcpy(&character, characters + at, width);
        out = put_character(out, character);
    }
    *out = 0;
    return true;
}
