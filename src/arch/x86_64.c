#include "arch/arch.h"
#include "arch/x86_decode.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"

enum {
    RSP = 4, /* as instructions number them */
    RBP = 5,
    OP_PUSH_IMMEDIATE = 0x68,
    OP_RET = 0xc3,
    OP_CALL = 0xe8,
    OP_JUMP = 0xe9,
    OP_JUMP_SHORT = 0xeb,
    OP_BND_PREFIX = 0xf2,
    OP_INDIRECT = 0xff, /* the middle bits of the next byte say which */
    INDIRECT_CALL = 2,
    INDIRECT_JUMP = 4,
    INDIRECT_PUSH = 6,
};

/* The byte at a distance from the instruction, or -1 outside the code. */
static int byte_at(struct pfl_code code, ptrdiff_t distance)
{
    bool inside = distance >= code.begin - code.at && distance < code.end - code.at;
    return inside ? code.at[distance] : -1;
}

static bool bytes_at(struct pfl_code code, ptrdiff_t distance, const char *bytes)
{
    for (; *bytes; bytes++)
        if (byte_at(code, distance++) != (uint8_t)*bytes)
            return false;
    return true;
}

/* The target of the 32-bit displacement that ends at `end`. */
static struct pfl_transfer relative_to(struct pfl_code code, ptrdiff_t end)
{
    if (byte_at(code, end - 4) < 0 || byte_at(code, end - 1) < 0)
        return (struct pfl_transfer){0};
    uint32_t displacement = 0;
    for (int i = 1; i <= 4; i++)
        displacement = displacement << 8 | code.at[end - i];
    return (struct pfl_transfer){.direct = true,
                                 .target = code.address + (uint64_t)(end + (int32_t)displacement)};
}

/* The length of the indirect call or jump at `distance`, or 0. */
static int indirect_length(struct pfl_code code, ptrdiff_t distance, int operation)
{
    int modrm = byte_at(code, distance + 1);
    if (byte_at(code, distance) != OP_INDIRECT || modrm < 0 || (modrm >> 3 & 7) != operation)
        return 0;
    int mode = modrm >> 6;
    bool has_index = mode != 3 && (modrm & 7) == 4;
    int base = (has_index ? byte_at(code, distance + 2) : modrm) & 7;
    bool has_long_displacement = mode == 2 || (mode == 0 && base == 5);
    return 2 + has_index + (mode == 1) + 4 * has_long_displacement;
}

static struct pfl_transfer call_before(struct pfl_code code)
{
    struct pfl_transfer call = {0};
    if (byte_at(code, -5) == OP_CALL)
        call = relative_to(code, 0);
    for (int length = 2; length <= 7; length++)
        call.indirect |= indirect_length(code, -length, INDIRECT_CALL) == length;
    return call;
}

static struct pfl_transfer jump_at(struct pfl_code code)
{
    int first = byte_at(code, 0);
    int second = byte_at(code, 1);
    if (first == OP_JUMP)
        return relative_to(code, 5);
    if (first == 0x0f && second >> 4 == 8) /* conditional */
        return relative_to(code, 6);
    if (second >= 0 && (first == OP_JUMP_SHORT || first >> 4 == 7))
        return (struct pfl_transfer){.direct = true,
                                     .target = code.address + (uint64_t)(2 + (int8_t)second)};
    return (struct pfl_transfer){.indirect = indirect_length(code, 0, INDIRECT_JUMP) > 0};
}

static unsigned system_call_before(struct pfl_code code)
{
    return bytes_at(code, -2, "\x0f\x05") ? 2 : 0;
}

/* Only lazy binding pushes: the stub its index, then the PLT's header the link map. */
static unsigned plt_depth(struct pfl_code code)
{
    bool jumps_to_header = byte_at(code, byte_at(code, 0) == OP_BND_PREFIX) == OP_JUMP &&
                           byte_at(code, -5) == OP_PUSH_IMMEDIATE;
    if (jumps_to_header || bytes_at(code, 0, "\xff\x35"))
        return 1;
    return bytes_at(code, -6, "\xff\x35") ? 2 : 0;
}

static uint64_t plt_slot(struct pfl_code code)
{
    ptrdiff_t jump = bytes_at(code, 0, ENDBR64) ? 4 : 0;
    if (bytes_at(code, jump, "\x41\xbb")) /* mold's "mov $index, %r11d" */
        jump += 6;
    jump += byte_at(code, jump) == OP_BND_PREFIX;
    return bytes_at(code, jump, "\xff\x25") ? relative_to(code, jump + 6).target : 0;
}

static struct pfl_effect moves(enum pfl_effect_kind kind, int64_t amount)
{
    return (struct pfl_effect){.kind = kind, .amount = amount};
}

/* `to` receives the register `from` plus `amount`, or what lies at that address. */
static struct pfl_effect assigns(unsigned to, unsigned from, int64_t amount, bool loads)
{
    if (to == RSP && !loads && (from == RSP || from == RBP))
        return moves(from == RSP ? PFL_ADDS_TO_SP : PFL_SETS_SP_FROM_FP, amount);
    if (to == RBP && from == RSP)
        return moves(loads ? PFL_LOADS_FP : PFL_SETS_FP_FROM_SP, amount);
    return moves(to == RSP ? PFL_LOSES_SP : PFL_GOES_ON, 0);
}

/* clang-format off */
static struct pfl_effect effect_on_stack(const struct pfl_x86_instruction *in)
{
    bool to_sp = !in->in_memory && in->rm == RSP;
    if (in->opcode >> 3 == 0x50 >> 3)
        return moves(PFL_ADDS_TO_SP, -8);
    if (in->opcode >> 3 == 0x58 >> 3)
        return moves(in->rm == RBP ? PFL_POPS_FP : PFL_ADDS_TO_SP, 8);

    switch (in->opcode) {
    case 0x68: case 0x6a: case 0x9c: /* push */
        return moves(PFL_ADDS_TO_SP, -8);
    case 0x8f: case 0x9d: /* pop */
        return moves(PFL_ADDS_TO_SP, 8);
    case 0xc9: /* leave */
        return moves(PFL_LEAVES_FRAME, 8);
    case 0x81: case 0x83: /* add, sub, cmp and others, with a constant */
        if (to_sp && (in->reg == 0 || in->reg == 5))
            return moves(PFL_ADDS_TO_SP, in->reg ? -in->immediate : in->immediate);
        return moves(to_sp && in->reg != 7 ? PFL_LOSES_SP : PFL_GOES_ON, 0);
    case 0x89: /* mov to r/m */
        return in->in_memory ? moves(PFL_GOES_ON, 0) : assigns(in->rm, in->reg, 0, false);
    case 0x8b: case 0x8d: /* mov from r/m, lea */
        return assigns(in->reg, in->rm, in->displacement, in->in_memory && in->opcode == 0x8b);
    case 0x01: case 0x21: case 0x29: /* add, and, sub: to r/m */
        return moves(to_sp ? PFL_LOSES_SP : PFL_GOES_ON, 0);
    case 0x03: case 0x23: case 0x2b: case 0x87: /* the same from r/m, xchg */
        return moves(in->reg == RSP ? PFL_LOSES_SP : PFL_GOES_ON, 0);
    default:
        return moves(in->opcode == OP_INDIRECT && in->reg == INDIRECT_PUSH ? PFL_ADDS_TO_SP : PFL_GOES_ON, -8);
    }
}

static struct pfl_effect effect_of(const struct pfl_x86_instruction *in)
{
    if (in->opcode >> 4 == 7 || in->opcode >> 2 == 0xe0 >> 2 ||
        in->opcode >> 4 == (PFL_X86_ESCAPED + 0x80) >> 4)
        return moves(PFL_BRANCHES, in->immediate);
    if (in->opcode == OP_INDIRECT && in->reg == INDIRECT_CALL)
        return moves(PFL_CALLS, 0);
    /* What follows is a case of its switch, or after a tail call a function. Either will do. */
    if (in->opcode == OP_INDIRECT && in->reg == INDIRECT_JUMP)
        return moves(PFL_JUMPS, 0);

    switch (in->opcode) {
    case OP_RET: case 0xc2:
        return moves(PFL_RETURNS, 0);
    case OP_CALL:
        return moves(PFL_CALLS, 0);
    case OP_JUMP: case OP_JUMP_SHORT:
        return moves(PFL_JUMPS, in->immediate);
    case 0xcc: case 0xf4: case 0xc8: case PFL_X86_ESCAPED + 0x0b: /* int3, hlt, enter, ud2 */
        return moves(PFL_STOPS, 0);
    case 0x90: case PFL_X86_ESCAPED + 0x1f:
        return moves(PFL_PADS, 0);
    default:
        return effect_on_stack(in);
    }
}
/* clang-format on */

static struct pfl_effect effect_at(struct pfl_code code)
{
    struct pfl_x86_instruction instruction;
    if (!pfl_x86_decode(pfl_cursor_over(code.at, (size_t)(code.end - code.at)), &instruction))
        return moves(PFL_STOPS, 0);
    struct pfl_effect effect = effect_of(&instruction);
    effect.length = instruction.length;
    return effect;
}

/* perf counts ax bx cx dx si di bp sp ip flags, six segment registers, r8 to r15. */
static const int8_t dwarf_number[] = {0,  3,  2,  1,  4, 5, 6,  7,  16, -1, -1, -1,
                                      -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15};

const struct pfl_arch pfl_arch_x86_64 = {
    .word_size = 8,
    .sample_registers = 0xff01ff,
    .dwarf_number = dwarf_number,
    .sp = 7,
    .fp = 6,
    .pc = 16,
    .result = 0,
    .call_before = call_before,
    .jump_at = jump_at,
    .system_call_before = system_call_before,
    .plt_depth = plt_depth,
    .plt_slot = plt_slot,
    .effect_at = effect_at,
};
