/* 32-bit ARM. Its frame pointer is taken to be r7, as in Thumb code, which most is. */
#include "arch/thumb.h"

enum {
    ALWAYS = 0xe,
    NEIGHBOURS = 24, /* words on either side that show which instruction set is in use */
    STUB_WORDS = 4,
};

static uint32_t rotated_constant(uint32_t word)
{
    unsigned turns = word >> 7 & 30;
    return (word & 0xff) >> turns | (word & 0xff) << (32 - turns) % 32;
}

static struct pfl_effect effect_on_stack(uint32_t word)
{
    unsigned to = word >> 12 & 15;
    unsigned top = word >> 16 & 0xfff;
    if (top == 0x92d || top == 0x8bd)
        return pfl_arm_effect_of_list(word & 0xffff, top == 0x8bd);
    if (top == 0x52d || top == 0x49d) { /* str and ldr, as push and pop */
        int64_t size = word & 0xfff;
        return top == 0x49d ? pfl_arm_effect_of_transfer(to, true, 0, size)
                            : pfl_arm_effect_of_transfer(to, false, -size, -size);
    }
    if ((top & 0xfbf) == 0xd2d || (top & 0xfbf) == 0xcbd) /* vpush, vpop */
        return (struct pfl_effect){.sp_change = (int64_t)(word & 0xff) * (top & 0x10 ? 4 : -4)};
    if (top == 0x16d || top == 0x0cd) { /* strd and ldrd, as push and pop */
        int64_t size = (word >> 4 & 0xf0) | (word & 15);
        return (struct pfl_effect){.sp_change = top == 0x0cd ? size : -size};
    }

    bool writes = top >> 10 == 0 ? (top & 0x180) != 0x100 && (top & 0x200 || (word & 0x90) != 0x90)
                                 : (top & 0xc10) == 0x410;
    if (writes && to == PFL_ARM_PC)
        return pfl_effect_flow((word & 0xfffffff) == 0x1a0f00e ? PFL_RETURNS : PFL_JUMPS_AWAY);
    if (top >> 4 == 0x28 || top >> 4 == 0x24) {
        int64_t amount = rotated_constant(word);
        return pfl_effect_assigning(&pfl_arch_arm, to, top & 15,
                                    top >> 4 == 0x28 ? amount : -amount);
    }
    return (struct pfl_effect){.loses_sp = writes && to == PFL_ARM_SP};
}

static struct pfl_effect effect_of(uint32_t word, uint64_t address)
{
    unsigned condition = word >> 28;
    uint64_t target = address + 8 + (uint64_t)(4 * pfl_sign_extend(word, 24));
    if ((word >> 25 & 7) == 5 && condition > ALWAYS) /* blx, to Thumb code */
        return pfl_effect_going(PFL_CALLS, target + (word >> 23 & 2));
    if ((word >> 25 & 7) == 5)
        return pfl_effect_going(word >> 24 & 1        ? PFL_CALLS
                                : condition == ALWAYS ? PFL_JUMPS
                                                      : PFL_BRANCHES,
                                target);
    if ((word & 0x0fffffd0) == 0x012fff10) /* bx, blx */
        return pfl_effect_flow(word & 0x20                 ? PFL_CALLS
                               : (word & 15) == PFL_ARM_LR ? PFL_RETURNS
                                                           : PFL_JUMPS_AWAY);
    if (word == 0xe320f000 || word == 0xe1a00000)
        return pfl_effect_flow(PFL_PADS);
    if ((word & 0xfff000f0) == 0xe7f000f0 || !word) /* udf, or data */
        return pfl_effect_flow(PFL_STOPS);
    if (condition > ALWAYS || (word & 0x0ffff010) == 0x008ff000) /* "add pc, pc" skips to a case */
        return pfl_effect_flow(PFL_GOES_ON);
    struct pfl_effect effect = effect_on_stack(word);
    if (condition == ALWAYS || effect.flow == PFL_RETURNS)
        return effect;
    return (struct pfl_effect){.loses_sp =
                                   effect.loses_sp || effect.sp_change || effect.sp_from_fp};
}

static struct pfl_effect effect_at(struct pfl_code code)
{
    uint32_t word;
    pfl_code_number(code, 4, &word);
    struct pfl_effect effect = effect_of(word, code.address);
    effect.length = 4;
    return effect;
}

static const struct pfl_arch thumb;

/* How much a word speaks for ARM, or if negative for Thumb. */
static int evidence_of(uint32_t word)
{
    unsigned top = word >> 24;
    unsigned operation = top & 15;
    unsigned next = word >> 16 & 0xff;
    bool is_near_branch = operation >> 1 == 5 && top < 0xf0 && (next == 0 || next == 0xff);
    if (top >> 3 == ALWAYS << 1 || is_near_branch)
        return 3;
    if ((word & 0xc000ff00) == 0xc000f000 || (word & 0xc000ff00) == 0xc000f700) /* a Thumb call */
        return -5;

    /* Both have floating point, vectors and register lists alike, and data could be anything. */
    bool is_float = top >= 0xec && top <= 0xee && (word >> 9 & 7) == 5;
    if (is_float || top >> 1 == 0xe8 >> 1 || (top >= 0xf2 && top <= 0xf5) ||
        (top < 0x20 && operation <= 5))
        return 0;
    return top < 0xe0 && (0x2e >> operation & 1) ? -1 : -3;
}

/* Samples lack the mode bit, so the words around vote, the nearer ones more. */
static const struct pfl_arch *variant_at(struct pfl_code code)
{
    int votes = 0;
    for (int i = 1 - NEIGHBOURS; code.address % 4 == 0 && i < NEIGHBOURS; i++) {
        uint32_t word;
        pfl_code_number(pfl_code_moved(code, 4 * (int64_t)i), 4, &word);
        int bonus = i >= 0 && i < 3 ? NEIGHBOURS : 0; /* a function may begin here */
        votes += evidence_of(word) * (NEIGHBOURS - (i < 0 ? -i : i) + bonus);
    }
    return votes > 0 ? &pfl_arch_arm : &thumb;
}

static struct pfl_transfer call_before(struct pfl_code code)
{
    struct pfl_transfer call = {0};
    bool is_thumb = variant_at(code) == &thumb;
    struct pfl_code start = pfl_code_moved(code, -4);
    struct pfl_effect as_thumb = pfl_thumb_effect_at(start);
    struct pfl_effect as_arm = code.address % 4 ? pfl_effect_flow(PFL_STOPS) : effect_at(start);
    pfl_transfer_add_call(&call, is_thumb ? as_thumb : as_arm, 4);
    pfl_transfer_add_call(&call, is_thumb ? as_arm : as_thumb, 4);
    pfl_transfer_add_call(&call, pfl_thumb_effect_at(pfl_code_moved(code, -2)), 2);
    return call;
}

/* A stub is "add ip, pc, #A; add ip, ip, #B; ldr pc, [ip, #C]!", perhaps with another add. */
static uint64_t plt_slot(struct pfl_code code, uint64_t got)
{
    uint32_t word = 0;
    (void)got;
    code = pfl_code_moved(code, -(int64_t)(code.address % 4));
    if (pfl_code_number(code, 2, &word) && word == 0x4778) /* "bx pc", for callers in Thumb */
        code = pfl_code_moved(code, 4);
    for (int i = 1; pfl_code_number(code, 4, &word) && word >> 12 != 0xe28fc; i++) {
        if (i == STUB_WORDS)
            return 0;
        code = pfl_code_moved(code, -4);
    }
    uint32_t slot = (uint32_t)code.address + 8;
    for (; pfl_code_number(code, 4, &word) && word >> 20 == 0xe28; code = pfl_code_moved(code, 4))
        slot += rotated_constant(word);
    return word >> 12 == 0xe5bcf ? slot + (word & 0xfff) : 0;
}

/* Each is "mov r7, #NUMBER; svc 0", in ARM, in narrow Thumb and in wide Thumb. */
static const struct pfl_landmark landmarks[] = {
    PFL_LANDMARK(PFL_SIGNAL_RETURN, "\x77\x70\xa0\xe3\0\0\0\xef", 32, 4, 15, NULL, 92),
    PFL_LANDMARK(PFL_SIGNAL_RETURN, "\x77\x27\0\xdf", 32, 4, 15, NULL, 92),
    PFL_LANDMARK(PFL_SIGNAL_RETURN, "\x4f\xf0\x77\x07\0\xdf", 32, 4, 15, NULL, 92),
    PFL_LANDMARK(PFL_SIGNAL_RETURN, "\xad\x70\xa0\xe3\0\0\0\xef", 160, 4, 15, NULL, 220),
    PFL_LANDMARK(PFL_SIGNAL_RETURN, "\xad\x27\0\xdf", 160, 4, 15, NULL, 220),
    PFL_LANDMARK(PFL_SIGNAL_RETURN, "\x4f\xf0\xad\x07\0\xdf", 160, 4, 15, NULL, 220),
    PFL_LANDMARK(PFL_THREAD_EXIT, "\x01\x70\xa0\xe3\0\0\0\xef", 0),
    PFL_LANDMARK(PFL_THREAD_EXIT, "\x01\x27\0\xdf", 0),
    PFL_LANDMARK(PFL_THREAD_EXIT, "\x4f\xf0\x01\x07\0\xdf", 0),
    {0},
};

#define ARM(decoder)                                                                          \
    {                                                                                         \
        .word_size = 4, .alignment = 2, .sample_registers = 0xffff, PFL_ARM_REGISTER_NUMBERS, \
        .landmarks = landmarks, .effect_at = (decoder), .call_before = call_before,           \
        .variant_at = variant_at, .plt_slot = plt_slot,                                       \
    }

const struct pfl_arch pfl_arch_arm = ARM(effect_at);
static const struct pfl_arch thumb = ARM(pfl_thumb_effect_at);
