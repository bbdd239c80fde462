#include "arch/arch.h"

enum {
    SP = 31,
    CONSTANT_REACH = 12,
    STUB_WORDS = 6, /* of a PLT stub that checks landing pads and signatures; most have 4 */
};

static unsigned field(uint32_t word, unsigned lowest, unsigned bits)
{
    return word >> lowest & ((1U << bits) - 1);
}

/* A load or a store. `mode` is 1 to move the base afterwards, 3 beforehand, else not at all. */
static struct pfl_effect transfers(uint32_t word, unsigned mode, int64_t offset, bool is_pair)
{
    struct pfl_effect effect = {0};
    if (field(word, 5, 5) != SP)
        return effect;
    effect.sp_change = mode % 2 ? offset : 0;
    offset = mode == 1 ? 0 : offset;

    bool is_wide_integer = !field(word, 26, 1) && field(word, 30, 2) == (is_pair ? 2 : 3);
    unsigned numbers[] = {field(word, 0, 5), field(word, 10, 5)};
    for (unsigned i = 0; is_wide_integer && i <= is_pair; i++)
        if (numbers[i] != SP) /* there it means zero */
            pfl_effect_access(&pfl_arch_arm64, &effect, numbers[i], field(word, 22, 1),
                              offset + 8 * (int64_t)i);
    return effect;
}

static struct pfl_effect effect_on_stack(uint32_t word)
{
    unsigned to = field(word, 0, 5);
    if ((word & 0xbf800000) == 0x91000000) { /* add or sub, with a constant */
        int64_t amount = (int64_t)field(word, 10, 12) << 12 * field(word, 22, 1);
        return pfl_effect_assigning(&pfl_arch_arm64, to, field(word, 5, 5),
                                    field(word, 30, 1) ? -amount : amount);
    }
    if ((word & 0xbfe00000) == 0x8b200000 || (word & 0xff800000) == 0x92000000) /* add, sub, and */
        return (struct pfl_effect){.loses_sp = to == SP};
    if ((word & 0x3a000000) == 0x28000000) {
        int64_t scale = field(word, 26, 1) ? 4 << field(word, 30, 2) : 4 << field(word, 31, 1);
        return transfers(word, field(word, 23, 2), pfl_sign_extend(word >> 15, 7) * scale, true);
    }
    if ((word & 0x3b200400) == 0x38000400)
        return transfers(word, field(word, 10, 2), pfl_sign_extend(word >> 12, 9), false);
    if ((word & 0xff800000) == 0xf9000000)
        return transfers(word, 0, 8 * (int64_t)field(word, 10, 12), false);
    return pfl_effect_flow(PFL_GOES_ON);
}

static struct pfl_effect effect_of(uint32_t word, uint64_t address)
{
    if ((word & 0x7c000000) == 0x14000000)
        return pfl_effect_going(word >> 31 ? PFL_CALLS : PFL_JUMPS,
                                address + (uint64_t)(4 * pfl_sign_extend(word, 26)));
    if (word >> 24 == 0x54 || (word & 0x7c000000) == 0x34000000) {
        unsigned bits = (word & 0x7e000000) == 0x36000000 ? 14 : 19;
        return pfl_effect_going(PFL_BRANCHES,
                                address + (uint64_t)(4 * pfl_sign_extend(word >> 5, bits)));
    }
    if ((word & 0xfe9f0000) == 0xd61f0000) { /* to a register, with or without a signature */
        static const enum pfl_flow flows[] = {PFL_JUMPS_AWAY, PFL_CALLS, PFL_RETURNS, PFL_STOPS};
        return pfl_effect_flow(flows[field(word, 21, 2)]);
    }
    if (word >> 16 == 0 || word >> 21 == 0xd4200000 >> 21) /* udf, brk */
        return pfl_effect_flow(PFL_STOPS);
    return word == 0xd503201f ? pfl_effect_flow(PFL_PADS) : effect_on_stack(word);
}

/* The size of a large frame goes through a register, a few instructions before it is used. */
static bool find_constant(struct pfl_code code, unsigned number, int64_t *constant)
{
    uint32_t word;
    int64_t high = 0;
    for (int i = 1; i <= CONSTANT_REACH && pfl_code_number(pfl_code_moved(code, -4 * i), 4, &word);
         i++) {
        if (effect_of(word, 0).flow > PFL_PADS)
            return false;
        if (field(word, 0, 5) != number)
            continue;
        *constant = high + field(word, 5, 16);
        if (word >> 21 != 0xf2a00000 >> 21)        /* movk */
            return word >> 21 == 0xd2800000 >> 21; /* movz */
        high = (int64_t)field(word, 5, 16) << 16;
    }
    return false;
}

static struct pfl_effect effect_at(struct pfl_code code)
{
    uint32_t word;
    pfl_code_number(code, 4, &word);
    struct pfl_effect effect = effect_of(word, code.address);
    int64_t size;
    if ((word & 0xbfe0ffff) == 0x8b2063ff && find_constant(code, field(word, 16, 5), &size))
        effect = (struct pfl_effect){.sp_change = field(word, 30, 1) ? -size : size};
    effect.length = 4;
    return effect;
}

static struct pfl_transfer call_before(struct pfl_code code)
{
    struct pfl_transfer call = {0};
    pfl_transfer_add_call(&call, effect_at(pfl_code_moved(code, -4)), 4);
    return call;
}

/* A stub is "adrp x16, PAGE; ldr x17, [x16, OFFSET]; add; br x17". */
static uint64_t plt_slot(struct pfl_code code, uint64_t got)
{
    (void)got;
    code = pfl_code_moved(code, -(int64_t)(code.address % 4));
    for (int i = 0; i < STUB_WORDS; i++, code = pfl_code_moved(code, -4)) {
        uint32_t page;
        uint32_t load;
        if (!pfl_code_number(code, 4, &page) || (page & 0x9f00001f) != 0x90000010 ||
            !pfl_code_number(pfl_code_moved(code, 4), 4, &load))
            continue;
        int64_t pages = pfl_sign_extend(field(page, 5, 19) << 2 | field(page, 29, 2), 21);
        return (code.address & ~UINT64_C(0xfff)) + (uint64_t)(pages * 4096) +
               8 * (uint64_t)field(load, 10, 12);
    }
    return 0;
}

/* Each is "mov x8, #NUMBER; svc 0". */
static const struct pfl_landmark landmarks[] = {
    PFL_LANDMARK(PFL_SIGNAL_RETURN, "\x68\x11\x80\xd2\x01\0\0\xd4", 312, 8, 32, NULL, 568),
    PFL_LANDMARK(PFL_THREAD_EXIT, "\xa8\x0b\x80\xd2\x01\0\0\xd4", 0),
    {0},
};

const struct pfl_arch pfl_arch_arm64 = {
    .word_size = 8,
    .alignment = 4,
    .sample_registers = 0x1ffffffff,
    .sp = SP,
    .fp = 29,
    .pc = 32,
    .link = 30,
    .has_frame_records = true,
    .signs_returns = true,
    .landmarks = landmarks,
    .effect_at = effect_at,
    .call_before = call_before,
    .plt_slot = plt_slot,
};
