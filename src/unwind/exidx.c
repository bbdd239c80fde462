#include "unwind/exidx.h"

#include "arch/thumb.h"

enum {
    ENTRY_SIZE = 8,
    CANNOT_UNWIND = 1,
    FINISH = 0xb0,
    LONGEST_PROGRAM = 32,
};

/* The word at `address` holds a 31-bit distance from itself. */
static uint32_t follow(uint64_t address, uint32_t word)
{
    return (uint32_t)(address + (uint64_t)pfl_sign_extend(word, 31));
}

/* The second word of the entry for `address`, and where that is. */
static uint32_t find_entry(const struct pfl_image *image, uint64_t address, uint64_t *place)
{
    uint32_t found = CANNOT_UNWIND;
    for (uint64_t first = 0, end = image->exceptions.size / ENTRY_SIZE; first < end;) {
        uint64_t middle = first + (end - first) / 2;
        uint64_t at = image->exceptions.address + middle * ENTRY_SIZE;
        struct pfl_cursor entry = pfl_image_bytes(image, at);
        if (follow(at, pfl_cursor_u32(&entry)) <= address && !entry.failed) {
            found = pfl_cursor_u32(&entry);
            *place = at + 4;
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    return found;
}

/* Puts the instructions, which are packed into words from the top down, in order. */
static size_t unpack(const struct pfl_image *image, uint32_t word, uint64_t place,
                     uint8_t program[static LONGEST_PROGRAM])
{
    struct pfl_cursor more = pfl_cursor_over(NULL, 0);
    if (!(word >> 31)) {
        more = pfl_image_bytes(image, follow(place, word));
        word = pfl_cursor_u32(&more);
    }
    unsigned bytes = 3;
    unsigned words = 0;
    if (!(word >>
          31)) { /* the address of a personality routine; GCC's have the instructions next */
        word = pfl_cursor_u32(&more);
        words = word >> 24;
    } else if (word >> 24 != 0x80) {
        bytes = 2;
        words = word >> 16 & 0xff;
    }
    if (bytes + 4 * words > LONGEST_PROGRAM)
        return 0;

    size_t size = 0;
    for (;; word = pfl_cursor_u32(&more), bytes = 4) {
        while (bytes)
            program[size++] = (uint8_t)(word >> 8 * --bytes);
        if (!words--)
            return more.failed ? 0 : size;
    }
}

/* While the instructions run, offsets count from the CFA's base register, not from the CFA. */
static bool pop(struct pfl_row *row, unsigned list)
{
    for (; list; list &= list - 1, row->cfa.value += 4)
        row->registers[__builtin_ctz(list)] =
            (struct pfl_register_rule){PFL_AT_OFFSET, row->cfa.value, NULL};
    return row->registers[PFL_ARM_SP].where == PFL_SAME;
}

static bool rebase(struct pfl_row *row, unsigned number)
{
    for (unsigned i = 0; i < PFL_REGISTERS; i++)
        if (row->registers[i].where != PFL_SAME)
            return false;
    row->cfa_register = number;
    row->cfa.value = 0;
    return number != PFL_ARM_SP && number != PFL_ARM_PC;
}

static bool execute(struct pfl_row *row, unsigned op, struct pfl_cursor *code)
{
    uint64_t skipped = 0;
    if (op < 0x80) {
        row->cfa.value += (op & 0x40 ? -4 : 4) * (int32_t)((op & 0x3f) + 1);
    } else if (op < 0x90) {
        unsigned list = (op & 15) << 12 | (unsigned)pfl_cursor_u8(code) << 4;
        return list && pop(row, list);
    } else if (op < 0xa0) {
        return rebase(row, op & 15);
    } else if (op < FINISH) {
        return pop(row, ((2U << (op & 7)) - 1) << 4 | (op & 8 ? 1U << PFL_ARM_LR : 0));
    } else if (op == 0xb1) {
        return pop(row, pfl_cursor_u8(code) & 15);
    } else if (op == 0xb2) {
        skipped = 0x204 + 4 * (pfl_cursor_uleb(code) & 0xffffff);
    } else if (op == 0xb3 || op == 0xc8 || op == 0xc9) { /* floating-point registers */
        skipped = 8 * ((pfl_cursor_u8(code) & 15U) + 1) + (op == 0xb3 ? 4 : 0);
    } else if (op >> 3 == 0xb8 >> 3 || op >> 3 == 0xd0 >> 3) {
        skipped = 8 * ((op & 7) + 1) + (op < 0xd0 ? 4 : 0);
    } else {
        return false;
    }
    row->cfa.value += (int32_t)skipped;
    return true;
}

bool pfl_exidx_row(const struct pfl_image *image, uint64_t address, struct pfl_row *row)
{
    uint64_t place = 0;
    uint8_t program[LONGEST_PROGRAM];
    uint32_t word = find_entry(image, address, &place);
    size_t size = word == CANNOT_UNWIND ? 0 : unpack(image, word, place, program);
    struct pfl_cursor code = pfl_cursor_over(program, size);

    *row = (struct pfl_row){.cfa = {PFL_IS_OFFSET, 0, NULL}, .cfa_register = PFL_ARM_SP};
    while (pfl_cursor_left(&code) && *code.at != FINISH)
        if (!execute(row, pfl_cursor_u8(&code), &code))
            return false;
    for (unsigned i = 0; i < PFL_REGISTERS; i++)
        row->registers[i].value -= row->registers[i].where == PFL_SAME ? 0 : row->cfa.value;
    row->return_column = row->registers[PFL_ARM_PC].where == PFL_SAME ? PFL_ARM_LR : PFL_ARM_PC;
    return size && !code.failed;
}
