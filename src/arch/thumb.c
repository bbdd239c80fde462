#include "arch/thumb.h"

static const struct pfl_arch register_numbers = {PFL_ARM_REGISTER_NUMBERS};

struct pfl_effect pfl_arm_effect_of_list(unsigned list, bool pops)
{
    int64_t size = 4 * (int64_t)__builtin_popcount(list);
    struct pfl_effect effect = {.sp_change = pops ? size : -size};
    for (int64_t offset = pops ? 0 : -size; list; list &= list - 1, offset += 4)
        pfl_effect_access(&register_numbers, &effect, (unsigned)__builtin_ctz(list), pops, offset);
    return effect;
}

struct pfl_effect pfl_arm_effect_of_transfer(unsigned number, bool loads, int64_t offset,
                                             int64_t sp_change)
{
    struct pfl_effect effect = {.sp_change = sp_change};
    pfl_effect_access(&register_numbers, &effect, number, loads, offset);
    return effect;
}

static struct pfl_effect assigns(unsigned to, unsigned from, int64_t amount)
{
    return pfl_effect_assigning(&register_numbers, to, from, amount);
}

/* The instructions that can name any register: add, cmp, mov, bx and blx. */
static struct pfl_effect effect_of_special(unsigned half)
{
    unsigned operation = half >> 8 & 3;
    unsigned from = half >> 3 & 15;
    unsigned to = (half >> 4 & 8) | (half & 7);
    if (operation == 3 && to >= 8)
        return pfl_effect_flow(PFL_CALLS);
    if (operation == 3 || (operation != 1 && to == PFL_ARM_PC))
        return pfl_effect_flow(from == PFL_ARM_LR ? PFL_RETURNS : PFL_JUMPS_AWAY);
    if (operation == 2)
        return to == from ? pfl_effect_flow(PFL_PADS) : assigns(to, from, 0);
    return (struct pfl_effect){.loses_sp = operation == 0 && to == PFL_ARM_SP};
}

/* `pc` is what the instruction reads from that register. */
static struct pfl_effect effect_of_narrow(unsigned half, uint64_t pc)
{
    unsigned low = half & 0xff;
    if ((half & 0xf600) == 0xb400) {
        bool pops = half & 0x800;
        return pfl_arm_effect_of_list(low | (half & 0x100) << (pops ? 7 : 6), pops);
    }
    if (half >> 8 == 0xb0)
        return (struct pfl_effect){.sp_change = (int64_t)(low & 0x7f) * (low & 0x80 ? -4 : 4)};
    if (half >> 11 == 0xa800 >> 11)
        return assigns(half >> 8 & 7, PFL_ARM_SP, 4 * (int64_t)low);
    if (half >> 11 == 0x3000 >> 11)
        return assigns(half >> 8 & 7, half >> 8 & 7, low);
    if (half >> 10 == 0x4400 >> 10)
        return effect_of_special(half);
    if ((half & 0xf500) == 0xb100) /* cbz, cbnz */
        return pfl_effect_going(PFL_BRANCHES, pc + (half >> 3 & 0x40) + (half >> 2 & 0x3e));
    if (half >> 8 == 0xde || half >> 8 == 0xbe) /* udf, bkpt */
        return pfl_effect_flow(PFL_STOPS);
    if (half >> 12 == 0xd && half >> 8 != 0xdf)
        return pfl_effect_going(PFL_BRANCHES, pc + (uint64_t)(2 * pfl_sign_extend(half, 8)));
    if (half >> 11 == 0xe000 >> 11)
        return pfl_effect_going(PFL_JUMPS, pc + (uint64_t)(2 * pfl_sign_extend(half, 11)));
    return pfl_effect_flow(half == 0xbf00 ? PFL_PADS : PFL_GOES_ON);
}

static struct pfl_effect effect_of_branch(unsigned first, unsigned second, uint64_t pc)
{
    unsigned sign = first >> 10 & 1;
    unsigned j1 = second >> 13 & 1;
    unsigned j2 = second >> 11 & 1;
    if (!(second & 0x5000)) {
        unsigned halves =
            sign << 19 | j2 << 18 | j1 << 17 | (first & 0x3f) << 11 | (second & 0x7ff);
        if ((first >> 7 & 7) == 7) /* no condition, but a barrier, a hint or udf */
            return pfl_effect_flow(first >> 4 == 0xf7f ? PFL_STOPS : PFL_GOES_ON);
        return pfl_effect_going(PFL_BRANCHES, pc + (uint64_t)(2 * pfl_sign_extend(halves, 20)));
    }
    unsigned halves = sign << 23 | (unsigned)(j1 == sign) << 22 | (unsigned)(j2 == sign) << 21 |
                      (first & 0x3ff) << 11 | (second & 0x7ff);
    uint64_t base = second & 0x1000 ? pc : pc & ~UINT64_C(3); /* blx leads to ARM code */
    return pfl_effect_going(second & 0x4000 ? PFL_CALLS : PFL_JUMPS,
                            base + (uint64_t)(2 * pfl_sign_extend(halves, 24)));
}

/* Constants that repeat one byte, which have the lowest codes but for plain ones, size no frame. */
static struct pfl_effect effect_of_arithmetic(unsigned first, unsigned second)
{
    unsigned to = second >> 8 & 15;
    uint32_t constant = (first & 0x400) << 1 | (second >> 4 & 0x700) | (second & 0xff);
    unsigned operation = first >> 4 & 0x3e;
    bool is_plain = operation == 0x20 || operation == 0x2a;
    if (!is_plain && operation != 0x10 && operation != 0x1a)
        return (struct pfl_effect){.loses_sp = to == PFL_ARM_SP};
    if (!is_plain && constant >= 0x400)
        constant = ((constant & 0x7f) | 0x80) << (32 - (constant >> 7));
    return assigns(to, first & 15, (operation & 15) == 10 ? -(int64_t)constant : constant);
}

static struct pfl_effect effect_of_wide(unsigned first, unsigned second, uint64_t pc)
{
    int64_t low = second & 0xff;
    if (first == 0xe92d || first == 0xe8bd)
        return pfl_arm_effect_of_list(second, first == 0xe8bd);
    if (first >> 11 == 0x1e)
        return second >> 15 ? effect_of_branch(first, second, pc)
                            : effect_of_arithmetic(first, second);
    if ((first & 0xffbf) == 0xed2d || (first & 0xffbf) == 0xecbd) /* vpush, vpop */
        return (struct pfl_effect){.sp_change = first & 0x10 ? 4 * low : -4 * low};
    if (first == 0xe96d || first == 0xe8fd) /* strd and ldrd, as push and pop */
        return pfl_arm_effect_of_list(1U << (second >> 12) | 1U << (second >> 8 & 15),
                                      first == 0xe8fd);
    if ((first & 0xffef) == 0xf84d && (second & 0x900) == 0x900) {
        int64_t change = second & 0x200 ? low : -low;
        return pfl_arm_effect_of_transfer(second >> 12, first & 0x10, second & 0x400 ? change : 0,
                                          change);
    }
    if (((first & 0xfff0) == 0xe8d0 && second >> 5 == 0xf000 >> 5) || /* tbb, tbh */
        ((first & 0xff70) == 0xf850 && second >> 12 == PFL_ARM_PC))
        return pfl_effect_flow(PFL_JUMPS_AWAY);
    return (struct pfl_effect){.loses_sp =
                                   first >> 9 == 0xea00 >> 9 && (second >> 8 & 15) == PFL_ARM_SP};
}

struct pfl_effect pfl_thumb_effect_at(struct pfl_code code)
{
    uint32_t first;
    uint32_t second = 0;
    bool is_there = pfl_code_number(code, 2, &first);
    bool is_wide = first >= 0xe800;
    struct pfl_effect effect = pfl_effect_flow(PFL_STOPS);
    if (is_there && !is_wide)
        effect = effect_of_narrow(first, code.address + 4);
    else if (is_there && pfl_code_number(pfl_code_moved(code, 2), 2, &second))
        effect = effect_of_wide(first, second, code.address + 4);
    effect.length = is_wide ? 4 : 2;
    return effect;
}
