#include "arch/arch.h"
#include "arch/x86_decode.h"

#define ENDBR "\xf3\x0f\x1e" /* and one more byte */

enum {
    RSP = 4, /* as instructions number them, and DWARF in 32-bit code */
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

static bool may_jump(struct pfl_code code)
{
    int first = byte_at(code, 0);
    return first == OP_JUMP || first == OP_JUMP_SHORT || first >> 4 == 7 ||
           (first == 0x0f && byte_at(code, 1) >> 4 == 8) || indirect_length(code, 0, INDIRECT_JUMP);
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
    if (jumps_to_header || indirect_length(code, 0, INDIRECT_PUSH))
        return 1;
    return bytes_at(code, -6, "\xff\x35") || bytes_at(code, -6, "\xff\xb3") ? 2 : 0;
}

/* Where the jump is in the stub around `code`. Stubs have 16 bytes, or 8 if they only jump. */
static struct pfl_code plt_jump(struct pfl_code code)
{
    code = pfl_code_moved(code, -(int64_t)(code.address % 8));
    bool is_short = indirect_length(code, 0, INDIRECT_JUMP) == 6 && bytes_at(code, 6, "\x66\x90");
    if (!is_short)
        code = pfl_code_moved(code, -(int64_t)(code.address % 16));
    ptrdiff_t jump = bytes_at(code, 0, ENDBR) ? 4 : 0;
    if (bytes_at(code, jump, "\x41\xbb")) /* mold's "mov $index, %r11d" */
        jump += 6;
    return pfl_code_moved(code, jump + (byte_at(code, jump) == OP_BND_PREFIX));
}

static uint64_t plt_slot_64(struct pfl_code code, uint64_t got)
{
    (void)got;
    code = plt_jump(code);
    return bytes_at(code, 0, "\xff\x25") ? relative_to(code, 6).target : 0;
}

static uint64_t plt_slot_32(struct pfl_code code, uint64_t got)
{
    uint32_t operand;
    code = plt_jump(code);
    if (!pfl_code_number(pfl_code_moved(code, 2), 4, &operand))
        return 0;
    if (bytes_at(code, 0, "\xff\xa3"))
        return (uint32_t)(got + operand);
    return bytes_at(code, 0, "\xff\x25") ? operand : 0;
}

/* Instructions number sp and fp as DWARF does for 32-bit code, so that stands for both modes. */
static struct pfl_effect assigns(unsigned to, unsigned from, int64_t amount)
{
    return pfl_effect_assigning(&pfl_arch_i386, to, from, amount);
}

static struct pfl_effect accesses(unsigned number, bool loads, int64_t offset, int64_t sp_change)
{
    struct pfl_effect effect = {.sp_change = sp_change};
    if (number != pfl_arch_i386.pc) /* here that number is r8 */
        pfl_effect_access(&pfl_arch_i386, &effect, number, loads, offset);
    return effect;
}

/* clang-format off */
static struct pfl_effect effect_on_stack(const struct pfl_x86_instruction *in, int64_t word)
{
    bool to_sp = !in->in_memory && in->rm == RSP;
    if (in->opcode >> 3 == 0x50 >> 3)
        return accesses(in->rm, false, -word, -word);
    if (in->opcode >> 3 == 0x58 >> 3)
        return accesses(in->rm, true, 0, word);

    switch (in->opcode) {
    case 0x68: case 0x6a: case 0x9c: /* push */
        return (struct pfl_effect){.sp_change = -word};
    case 0x8f: case 0x9d: /* pop */
        return (struct pfl_effect){.sp_change = word};
    case 0xc9: /* leave */
        return (struct pfl_effect){.sp_from_fp = true, .fp = {PFL_LOADED, 0}, .sp_change = word};
    case 0x81: case 0x83: /* add, sub, cmp and others, with a constant */
        if (to_sp && (in->reg == 0 || in->reg == 5))
            return (struct pfl_effect){.sp_change = in->reg ? -in->immediate : in->immediate};
        return (struct pfl_effect){.loses_sp = to_sp && in->reg != 7};
    case 0x89: /* mov to r/m */
        return in->in_memory ? pfl_effect_flow(PFL_GOES_ON) : assigns(in->rm, in->reg, 0);
    case 0x8b: case 0x8d: /* mov from r/m, lea */
        if (!in->in_memory || in->opcode == 0x8d)
            return assigns(in->reg, in->rm, in->displacement);
        return in->rm == RSP ? accesses(in->reg, true, in->displacement, 0)
                             : (struct pfl_effect){.loses_sp = in->reg == RSP};
    case 0x01: case 0x21: case 0x29: /* add, and, sub: to r/m */
        return (struct pfl_effect){.loses_sp = to_sp};
    case 0x03: case 0x23: case 0x2b: case 0x87: /* the same from r/m, xchg */
        return (struct pfl_effect){.loses_sp = in->reg == RSP};
    default:
        return (struct pfl_effect){
            .sp_change = in->opcode == OP_INDIRECT && in->reg == INDIRECT_PUSH ? -word : 0};
    }
}

static struct pfl_effect effect_of(const struct pfl_x86_instruction *in, uint64_t end, int64_t word)
{
    uint64_t target = end + (uint64_t)in->immediate;
    if (in->opcode >> 4 == 7 || in->opcode >> 2 == 0xe0 >> 2 ||
        in->opcode >> 4 == (PFL_X86_ESCAPED + 0x80) >> 4)
        return pfl_effect_going(PFL_BRANCHES, target);
    if (in->opcode == OP_INDIRECT && (in->reg == INDIRECT_CALL || in->reg == INDIRECT_JUMP))
        return pfl_effect_flow(in->reg == INDIRECT_CALL ? PFL_CALLS : PFL_JUMPS_AWAY);

    switch (in->opcode) {
    case OP_RET: case 0xc2:
        return pfl_effect_flow(PFL_RETURNS);
    case OP_CALL: /* one of the next instruction only pushes its address */
        return in->immediate ? pfl_effect_going(PFL_CALLS, target)
                             : (struct pfl_effect){.sp_change = -word};
    case OP_JUMP: case OP_JUMP_SHORT:
        return pfl_effect_going(PFL_JUMPS, target);
    case 0xcc: case 0xf4: case 0xc8: case PFL_X86_ESCAPED + 0x0b: /* int3, hlt, enter, ud2 */
        return pfl_effect_flow(PFL_STOPS);
    case 0x90: case PFL_X86_ESCAPED + 0x1f:
        return pfl_effect_flow(PFL_PADS);
    default:
        return effect_on_stack(in, word);
    }
}
/* clang-format on */

static struct pfl_effect effect_at(struct pfl_code code, int64_t word)
{
    struct pfl_x86_instruction instruction;
    if (!pfl_x86_decode(pfl_cursor_over(code.at, (size_t)(code.end - code.at)), word == 8,
                        &instruction))
        return (struct pfl_effect){.flow = PFL_STOPS, .length = 1};
    struct pfl_effect effect = effect_of(&instruction, code.address + instruction.length, word);
    effect.length = instruction.length;
    return effect;
}

static struct pfl_effect effect_at_64(struct pfl_code code)
{
    return effect_at(code, 8);
}

static struct pfl_effect effect_at_32(struct pfl_code code)
{
    return effect_at(code, 4);
}

/* perf counts ax bx cx dx si di bp sp ip flags, six segment registers, r8 to r15. */
static const int8_t dwarf_numbers_64[] = {0,  3,  2,  1,  4, 5, 6,  7,  16, -1, -1, -1,
                                          -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15};
static const int8_t dwarf_numbers_32[] = {0, 3, 1, 2, 6, 7, 5, 4, 8};

static const uint8_t saved_64[] = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7};
static const uint8_t saved_32[] = {7, 6, 5, 4, 3, 2, 1, 0};

static const struct pfl_landmark landmarks_64[] = {
    PFL_LANDMARK(PFL_SIGNAL_RETURN, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 40, 8, 16, saved_64, 168),
    PFL_LANDMARK(PFL_SIGNAL_RETURN, "\xb8\x0f\0\0\0\x0f\x05", 40, 8, 16, saved_64, 168),
    PFL_LANDMARK(PFL_THREAD_EXIT, "\xb0\x3c\x0f\x05", 0),
    PFL_LANDMARK(PFL_THREAD_EXIT, "\xb8\x3c\0\0\0\x0f\x05", 0),
    PFL_LANDMARK(PFL_CONTEXT_START, "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff", 0),
    PFL_LANDMARK(PFL_CONTEXT_START, ENDBR "\xfa\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff", 0),
    PFL_LANDMARK(PFL_FIBER_EXIT, "\x48\x31\xff\xe8", 0),
    PFL_LANDMARK(PFL_FIBER_EXIT, ENDBR "\xfa\x48\x31\xff\xe8", 0),
    {0},
};

static const struct pfl_landmark landmarks_32[] = {
    PFL_LANDMARK(PFL_SIGNAL_RETURN, "\x58\xb8\x77\0\0\0\xcd\x80", 20, 4, 8, saved_32, 60),
    PFL_LANDMARK(PFL_SIGNAL_RETURN, "\xb8\xad\0\0\0\xcd\x80", 176, 4, 8, saved_32, 216),
    PFL_LANDMARK(PFL_THREAD_EXIT, "\xb0\x01\xcd\x80", 0),
    PFL_LANDMARK(PFL_THREAD_EXIT, "\xb8\x01\0\0\0\xcd\x80", 0),
    {0},
};

const struct pfl_arch pfl_arch_x86_64 = {
    .word_size = 8,
    .alignment = 1,
    .sample_registers = 0xff01ff,
    .dwarf_number = dwarf_numbers_64,
    .sp = 7,
    .fp = 6,
    .pc = 16,
    .has_frame_records = true,
    .landmarks = landmarks_64,
    .effect_at = effect_at_64,
    .call_before = call_before,
    .may_jump = may_jump,
    .system_call_before = system_call_before,
    .plt_depth = plt_depth,
    .plt_slot = plt_slot_64,
};

const struct pfl_arch pfl_arch_i386 = {
    .word_size = 4,
    .alignment = 1,
    .sample_registers = 0x1ff,
    .dwarf_number = dwarf_numbers_32,
    .sp = 4,
    .fp = 5,
    .pc = 8,
    .has_frame_records = true,
    .landmarks = landmarks_32,
    .effect_at = effect_at_32,
    .call_before = call_before,
    .may_jump = may_jump,
    .plt_depth = plt_depth,
    .plt_slot = plt_slot_32,
};
