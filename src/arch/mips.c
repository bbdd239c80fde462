/* MIPS up to release 5, with the o32 and n64 conventions. */
#include "arch/arch.h"

enum {
    T9 = 25, /* holds the address of whatever is called through a register */
    SP = 29,
    RA = 31,
};

static struct pfl_effect assigns(unsigned to, unsigned from, int64_t amount)
{
    return pfl_effect_assigning(&pfl_arch_mips32, to, from, amount);
}

/* Those with operation 0, which the low bits tell apart. */
static struct pfl_effect effect_of_special(uint32_t word)
{
    unsigned source = word >> 21 & 31;
    unsigned to = word >> 11 & 31;
    switch (word & 63) {
    case 0x08: /* jr */
        return pfl_effect_flow(source == RA || source == T9 ? PFL_RETURNS : PFL_JUMPS_AWAY);
    case 0x09: /* jalr */
        return pfl_effect_flow(to ? PFL_CALLS : source == RA ? PFL_RETURNS : PFL_JUMPS_AWAY);
    case 0x0d: /* break */
        return pfl_effect_flow(PFL_STOPS);
    case 0x21: /* addu, or and daddu, which move if they add register 0 */
    case 0x25:
    case 0x2d:
        if ((word >> 16 & 31) == 0)
            return assigns(to, source, 0);
        return (struct pfl_effect){.loses_sp = to == SP};
    case 0x23: /* subu, and, dsubu */
    case 0x24:
    case 0x2f:
        return (struct pfl_effect){.loses_sp = to == SP};
    default:
        return pfl_effect_flow(PFL_GOES_ON);
    }
}

static struct pfl_effect effect_of(uint32_t word, uint64_t address)
{
    unsigned operation = word >> 26;
    unsigned source = word >> 21 & 31;
    unsigned other = word >> 16 & 31;
    int64_t constant = pfl_sign_extend(word, 16);
    uint64_t near = address + 4 + (uint64_t)(4 * constant);
    struct pfl_effect effect = {0};

    if (operation == 0)
        return effect_of_special(word);
    if (operation == 1 &&
        (other & 0x1c) == 0x10) /* bal; one that skips nothing only reads the pc */
        return constant == 1 ? effect : pfl_effect_going(PFL_CALLS, near);
    if (operation == 2 || operation == 3)
        return pfl_effect_going(operation == 3 ? PFL_CALLS : PFL_JUMPS,
                                ((address + 4) & ~UINT64_C(0xfffffff)) | (word & 0x3ffffff) << 2);
    if ((operation & 0x2c) == 4 || (operation == 1 && other < 4) || word >> 21 == 0x228)
        return pfl_effect_going(word >> 16 == 0x1000 ? PFL_JUMPS : PFL_BRANCHES, near);
    if (operation == 0x09 || operation == 0x19) /* addiu, daddiu */
        return assigns(other, source, constant);
    bool loads = operation == 0x23 || operation == 0x37;
    if (source == SP && (loads || operation == 0x2b || operation == 0x3f))
        pfl_effect_access(&pfl_arch_mips32, &effect, other, loads, constant);
    return effect;
}

static struct pfl_effect effect_at(struct pfl_code code)
{
    uint32_t word;
    struct pfl_effect effect = pfl_code_number(code, 4, &word) ? effect_of(word, code.address)
                                                               : pfl_effect_flow(PFL_STOPS);
    effect.length = 4;
    effect.is_delayed = effect.flow != PFL_GOES_ON && effect.flow != PFL_STOPS;
    return effect;
}

static struct pfl_transfer call_before(struct pfl_code code)
{
    struct pfl_transfer call = {0};
    pfl_transfer_add_call(&call, effect_at(pfl_code_moved(code, -8)), 4);
    return call;
}

/* perf has the pc in the place of register 0. */
static const int8_t dwarf_numbers[] = {32, 1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                       11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                       22, 23, 24, 25, 26, 27, 28, 29, 30, 31};

/* Each is "li v0, NUMBER; syscall". */
static const struct pfl_landmark landmarks_32[] = {
    PFL_LANDMARK(PFL_SIGNAL_RETURN, "\x17\x10\x02\x24\x0c\0\0\0", 40, 8, 32, NULL, 32),
    PFL_LANDMARK(PFL_SIGNAL_RETURN, "\x61\x10\x02\x24\x0c\0\0\0", 192, 8, 32, NULL, 184),
    PFL_LANDMARK(PFL_THREAD_EXIT, "\xa1\x0f\x02\x24\x0c\0\0\0", 0),
    {0},
};

static const struct pfl_landmark landmarks_64[] = {
    PFL_LANDMARK(PFL_SIGNAL_RETURN, "\x5b\x14\x02\x24\x0c\0\0\0", 192, 8, 32, NULL, 768),
    PFL_LANDMARK(PFL_THREAD_EXIT, "\xc2\x13\x02\x24\x0c\0\0\0", 0),
    {0},
};

/* The kernel warns if asked for registers 26 and 27. */
#define MIPS(bytes, marks)                                                        \
    {                                                                             \
        .word_size = (bytes), .alignment = 4, .sample_registers = 0xf3ffffff,     \
        .dwarf_number = dwarf_numbers, .sp = SP, .fp = 30, .pc = 32, .link = RA,  \
        .landmarks = (marks), .effect_at = effect_at, .call_before = call_before, \
    }

const struct pfl_arch pfl_arch_mips32 = MIPS(4, landmarks_32);
const struct pfl_arch pfl_arch_mips64 = MIPS(8, landmarks_64);
