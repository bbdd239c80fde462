#include "unwind/references.h"

enum {
    LARGEST_SCAN = 16 << 20,
    OP_CALL = 0xe8,
    SHORT_JUMP = 130, /* bytes */
};

/* Decoding begins early, so that it has fallen into step with the instructions when it matters. */
static bool has_short_jump_to(const struct pfl_image *image, uint64_t start)
{
    struct pfl_code code = pfl_image_code(image, start);
    code = pfl_code_moved(code, -PFL_MIN(2 * SHORT_JUMP, code.at - code.begin));
    while (code.address < start + SHORT_JUMP) {
        struct pfl_effect effect = image->arch->effect_at(code);
        if (effect.is_direct && effect.flow != PFL_CALLS && effect.target == start)
            return true;
        code = pfl_code_moved(code, effect.length);
    }
    return false;
}

/* Whether a 32-bit distance can follow this byte: of a jump, a branch, or an operand from rip. */
static bool precedes_jump_or_address(uint8_t byte)
{
    return byte == 0xe9 || byte >> 4 == 8 || (byte & 0xc7) == 5;
}

/* Pointers in data, relocations and dynamic symbols are all aligned. */
static bool has_pointer_to(struct pfl_cursor bytes, uint64_t address, uint64_t start)
{
    pfl_cursor_take(&bytes, -address % sizeof start);
    while (pfl_cursor_left(&bytes) >= sizeof start)
        if (pfl_cursor_u64(&bytes) == start)
            return true;
    return false;
}

/* Every four bytes of code are tried as an operand. A chance match is merely lenient. */
bool pfl_references_are_only_calls(const struct pfl_image *image, uint64_t start)
{
    uint64_t size = 0;
    pfl_vector_each (segment, &image->segments)
        size += segment->size;
    if (image->arch != &pfl_arch_x86_64 || size > LARGEST_SCAN || has_short_jump_to(image, start))
        return false;

    bool is_called = false;
    bool has_separate_code = size && !image->segments.items[0].executable;
    bool has_fixed_addresses = size && image->segments.items[0].address;
    pfl_vector_each (segment, &image->segments) {
        struct pfl_cursor bytes = pfl_image_bytes(image, segment->address);
        if ((!segment->executable || !has_separate_code) &&
            has_pointer_to(bytes, segment->address, start))
            return false;
        uint32_t distance = (uint32_t)(start - segment->address - 4);
        size_t code_size = segment->executable ? pfl_cursor_left(&bytes) : 0;
        for (size_t at = 1; at + 4 <= code_size; at++) {
            uint32_t word;
            memcpy(&word, bytes.at + at, sizeof word);
            bool is_relative = word == (uint32_t)(distance - at);
            if ((word == start && has_fixed_addresses) ||
                (is_relative && precedes_jump_or_address(bytes.at[at - 1])))
                return false;
            is_called |= is_relative && bytes.at[at - 1] == OP_CALL;
        }
    }
    return is_called;
}
