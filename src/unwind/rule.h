/* How to get from a frame to its caller's, in eight bytes: a compact row of an unwind table. */
#ifndef PFL_UNWIND_RULE_H
#define PFL_UNWIND_RULE_H

#include "arch/arch.h"

#include <string.h>

enum {
    PFL_LARGEST_CFA_OFFSET = (1 << 28) - 1,
};

enum pfl_rule_kind {
    PFL_RULE_FROM_SP = 1, /* the CFA is the stack pointer + cfa_offset */
    PFL_RULE_FROM_FP,     /* or the frame pointer + cfa_offset */
    PFL_RULE_ROOT,        /* there is no caller; with a cfa_offset, it made no call either */
    PFL_RULE_GENERAL,     /* the row does not fit here, and is evaluated each time */
    PFL_RULE_SIGNAL,      /* likewise, for the frame that the kernel makes for a handler */
    PFL_RULE_CLONE,       /* the root in a new thread, and frameless in its parent */
    PFL_RULE_NONE,        /* no table covers the address */
};

struct pfl_rule {
    uint32_t kind : 3;      /* enum pfl_rule_kind */
    uint32_t from_code : 1; /* it was worked out from the instructions, for want of a table */
    uint32_t cfa_offset : 28;
    int16_t return_offset; /* from the CFA; 0 if the address is still in the link register */
    int16_t fp_offset;     /* from the CFA; 0 if the frame pointer is unchanged */
};

static inline uint64_t pfl_rule_pack(struct pfl_rule rule)
{
    uint64_t packed;
    memcpy(&packed, &rule, sizeof packed);
    return packed;
}

static inline struct pfl_rule pfl_rule_unpack(uint64_t packed)
{
    struct pfl_rule rule;
    memcpy(&rule, &packed, sizeof rule);
    return rule;
}

/* The rule where a function has pushed `depth` words and changed nothing else. */
static inline struct pfl_rule pfl_rule_frameless(const struct pfl_arch *arch, unsigned depth)
{
    unsigned pushed = arch->link ? 0 : arch->word_size; /* by the call */
    return (struct pfl_rule){PFL_RULE_FROM_SP, false, (depth * arch->word_size + pushed) & 0xffff,
                             (int16_t)-pushed, 0};
}

/* The rule in the body of a function that keeps a frame pointer. */
static inline struct pfl_rule pfl_rule_framed(const struct pfl_arch *arch)
{
    return (struct pfl_rule){PFL_RULE_FROM_FP, false, (2 * arch->word_size) & 0xffff,
                             (int16_t)-arch->word_size, (int16_t)(-2 * arch->word_size)};
}

#endif
