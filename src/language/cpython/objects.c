#include "language/cpython/objects.h"

#include "language/text.h"

enum {
    USUAL_STRING = 256, /* bytes, with the header */
    MOST_CHARACTERS = 1024,
    COMPACT = 1 << 3, /* in the state, from its kind on */
    ASCII = 1 << 4,
    ESCAPED_BYTES = 0xdc00, /* os.fsdecode() adds this to a byte that it cannot decode */
};

bool pfl_python_read_text(const struct pfl_python_heap *heap, uint64_t object,
                          struct pfl_code_witness *witness,
                          char text[static PFL_PYTHON_LONGEST_TEXT])
{
    const struct pfl_python_layout *layout = heap->layout;
    uint8_t header[USUAL_STRING];
    if (!pfl_python_may_point(object))
        return false;
    struct pfl_cursor start = pfl_language_read_up_to(heap->process, object, sizeof header, header);
    if (pfl_cursor_left(&start) < layout->string.ascii_data)
        return false;
    uint32_t state = pfl_python_u32(header, layout->string.state) >> layout->string.kind_bit;
    size_t width = state & 7;
    uint64_t length = pfl_python_u64(header, layout->object.length);
    if ((width != 1 && width != 2 && width != 4) || length > INT32_MAX)
        return false;

    uint64_t data = object + layout->string.compact_data;
    if (!(state & COMPACT))
        data = pfl_language_read_word(heap->process, data);
    else if (state & ASCII)
        data = object + layout->string.ascii_data;
    uint8_t room[4 * (MOST_CHARACTERS + 1)];
    size_t size = (size_t)PFL_MIN(length, MOST_CHARACTERS) * width;
    struct pfl_cursor rest = pfl_cursor_from(start, data - object);
    if (pfl_cursor_left(&rest) < size + width) /* with its terminator */
        rest = pfl_language_read_up_to(heap->process, data, size + width, room);
    const uint8_t *characters = pfl_cursor_take(&rest, size + width);
    if (!characters)
        return false;
    if (witness)
        pfl_code_witness_add(witness, data, characters, size + width);

    char *out = text;
    for (size_t at = 0; at < size && out + 4 < text + PFL_PYTHON_LONGEST_TEXT; at += width) {
        uint32_t character = 0;
        memcpy(&character, characters + at, width);
        if ((character & ~0x7fu) == ESCAPED_BYTES + 0x80)
            *out++ = (char)character;
        else
            out = pfl_put_utf8(out, character);
    }
    *out = 0;
    return true;
}
