/*
 * How to get from a frame to its caller's, in eight bytes: a compact row of an unwind table. The
 * CFA (canonical frame address) is the stack pointer that the caller had before the call.
 */
#ifndef PFL_UNWIND_RULE_H
#define PFL_UNWIND_RULE_H

#include "arch/arch.h"

#include <string.h>

enum {
    PFL_LARGEST_CFA_OFFSET = (1 << 26) - 1,
};

enum pfl_rule_kind {
    PFL_RULE_FROM_SP = 1,  /* the CFA is the stack pointer + cfa_offset */
    PFL_RULE_FROM_FP,      /* the CFA is the frame pointer + cfa_offset */
    PFL_RULE_ROOT,         /* there is no caller */
    PFL_RULE_FIBER_ROOT,   /* a root that made no call: a fiber's first function returns here */
    PFL_RULE_GENERAL,      /* the row does not fit in a rule, and is evaluated each time */
    PFL_RULE_SIGNAL,       /* likewise, and the caller was interrupted instead of making a call */
    PFL_RULE_CLONE,        /* the root in a new thread, and frameless in its parent */
    PFL_RULE_GO_SWITCH,    /* like FROM_SP, but the function may have moved to another stack */
    PFL_RULE_GO_MORESTACK, /* Go has left a goroutine, to grow its stack or to preempt it */
    PFL_RULE_NO_CALL,      /* the address is no return address, since no call precedes it */
    PFL_RULE_NONE,         /* no table covers the address */
};

struct pfl_rule {
    uint32_t kind : 4;        /* enum pfl_rule_kind */
    uint32_t from_code : 1;   /* it comes from the instructions, since there is no table */
    uint32_t is_throwing : 1; /* the function is overwriting its callers' frames; see throw.h */
    uint32_t cfa_offset : 26;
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

/* Whether a function returns to the frame's first instruction, which no call precedes. */
static inline bool pfl_rule_is_uncalled(struct pfl_rule rule)
{
    return rule.kind == PFL_RULE_SIGNAL || rule.kind == PFL_RULE_FIBER_ROOT;
}

/* The rule where a function has pushed `depth` words and changed nothing else. */
static inline struct pfl_rule pfl_rule_frameless(const struct pfl_arch *arch, unsigned depth)
{
    unsigned pushed = arch->link ? 0 : arch->word_size; /* by the call */
    return (struct pfl_rule){.kind = PFL_RULE_FROM_SP,
                             .cfa_offset = (depth * arch->word_size + pushed) & 0xffff,
                             .return_offset = (int16_t)-pushed};
}

/* The rule in the body of a function that keeps a frame pointer. */
static inline struct pfl_rule pfl_rule_framed(const struct pfl_arch *arch)
{
    return (struct pfl_rule){.kind = PFL_RULE_FROM_FP,
                             .cfa_offset = (2 * arch->word_size) & 0xffff,
                             .return_offset = (int16_t)-arch->word_size,
                             .fp_offset = (int16_t)(-2 * arch->word_size)};
}

#endif
