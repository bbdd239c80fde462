/* What differs between processors. It is chosen at run time, by what was recorded. */
#ifndef PFL_ARCH_ARCH_H
#define PFL_ARCH_ARCH_H

#include "base/cursor.h"

enum {
    PFL_REGISTERS = 33, /* DWARF registers that unwinding follows; higher ones never matter */
};

/* Machine code around one instruction. `at` may equal `end`. */
struct pfl_code {
    const uint8_t *begin, *at, *end;
    uint64_t address; /* of `at` */
};

/* What an instruction may be. Instructions are read backwards too, so both can hold at once. */
struct pfl_transfer {
    bool direct, indirect;
    uint64_t target; /* of a direct one */
};

enum pfl_flow {
    PFL_GOES_ON,
    PFL_PADS,  /* does nothing, like the filling between functions */
    PFL_STOPS, /* traps, or goes where one cannot follow */
    PFL_CALLS,
    PFL_RETURNS,
    PFL_JUMPS,
    PFL_BRANCHES,   /* jumps, or goes on */
    PFL_JUMPS_AWAY, /* through a register: a tail call, or a switch */
};

/* A register's trip to or from the stack. */
struct pfl_access {
    enum {
        PFL_UNTOUCHED,
        PFL_SAVED,
        PFL_LOADED
    } kind;
    int64_t offset; /* from the stack pointer */
};

/* What an instruction does to the flow of control, and then, in this order, to the stack. */
struct pfl_effect {
    enum pfl_flow flow;
    unsigned length;
    bool is_direct;  /* it has a `target` */
    bool is_delayed; /* the next instruction runs before it takes effect */
    uint64_t target;

    bool sp_from_fp;
    struct pfl_access fp, link; /* the frame pointer and the return address */
    int64_t sp_change;
    bool loses_sp; /* changes it in any other way */
    bool fp_from_sp;
    int64_t fp_change;
};

/* Where the kernel puts the interrupted registers, from the stack pointer at the trampoline. */
struct pfl_signal_frame {
    unsigned first, stride;
    unsigned count;
    const uint8_t *order; /* the DWARF number of each; NULL if they simply count up */
    unsigned pc_offset;
};

/* A few instructions that tell all about a frame, with or without a table. */
struct pfl_landmark {
    enum {
        PFL_SIGNAL_RETURN = 1,
        PFL_THREAD_EXIT,   /* follows the call of a thread's first function */
        PFL_CONTEXT_START, /* where the first function of makecontext() returns to */
        PFL_FIBER_EXIT,    /* the same in Boost.Context, if no call precedes it */
    } kind;
    unsigned size;
    const char *bytes;
    struct pfl_signal_frame signal;
};

#define PFL_LANDMARK(kind, bytes, ...)  \
    {                                   \
        kind, sizeof(bytes) - 1, bytes, \
        {                               \
            __VA_ARGS__                 \
        }                               \
    }

/* All of them are little-endian. */
struct pfl_arch {
    unsigned word_size;
    unsigned alignment;         /* of instructions */
    uint64_t sample_registers;  /* the perf registers that unwinding needs */
    const int8_t *dwarf_number; /* for each of those; NULL if the numbers are the same */
    unsigned sp, fp, pc;        /* DWARF numbers */
    unsigned link;              /* receives return addresses; 0 if a call pushes them */
    bool has_frame_records;     /* a frame pointer leads to its caller's, and a return address */
    bool signs_returns;         /* a return address may have a signature in its top bits */
    const struct pfl_landmark *landmarks; /* up to one of all zeros */

    struct pfl_effect (*effect_at)(struct pfl_code code);
    /* The call that would return to `code`. */
    struct pfl_transfer (*call_before)(struct pfl_code code);

    /* The rest may be NULL. */

    /* Of a processor with two instruction sets, the one that `code` seems to be in. */
    const struct pfl_arch *(*variant_at)(struct pfl_code code);
    /* False for most instructions that are no jumps, and quicker than their effect. */
    bool (*may_jump)(struct pfl_code code);
    /* The length of the system call instruction that ends at `code`, or 0. */
    unsigned (*system_call_before)(struct pfl_code code);
    /* Words pushed above the return address at `code`, which is in a PLT. */
    unsigned (*plt_depth)(struct pfl_code code);
    /* The slot through which the PLT stub around `code` jumps, or 0. `got` is the table's base. */
    uint64_t (*plt_slot)(struct pfl_code code, uint64_t got);
};

extern const struct pfl_arch pfl_arch_x86_64, pfl_arch_i386, pfl_arch_arm64, pfl_arch_arm,
    pfl_arch_mips32, pfl_arch_mips64;

/* By ELF machine, or by `uname -m` and PERF_SAMPLE_REGS_ABI_*. NULL if it cannot be unwound. */
const struct pfl_arch *pfl_arch_of_elf(unsigned machine, unsigned word_size);
const struct pfl_arch *pfl_arch_of_machine(const char *machine, uint64_t abi);

static inline const struct pfl_arch *pfl_arch_at(const struct pfl_arch *arch, struct pfl_code code)
{
    return arch->variant_at ? arch->variant_at(code) : arch;
}

/* The landmark that starts at `code`, or NULL. */
const struct pfl_landmark *pfl_arch_landmark(const struct pfl_arch *arch, struct pfl_code code);

/* The code at a distance; empty if that is outside it. */
static inline struct pfl_code pfl_code_moved(struct pfl_code code, int64_t distance)
{
    bool inside = distance >= code.begin - code.at && distance <= code.end - code.at;
    code.address += (uint64_t)distance;
    if (inside)
        code.at += distance;
    else
        code.begin = code.end = code.at;
    return code;
}

/* The `size` bytes at `code` as a number. False if they are not all there. */
static inline bool pfl_code_number(struct pfl_code code, unsigned size, uint32_t *number)
{
    *number = 0;
    if (code.end - code.at < (ptrdiff_t)size)
        return false;
    while (size)
        *number = *number << 8 | code.at[--size];
    return true;
}

/* The low `bits` of a word as a signed number. */
static inline int64_t pfl_sign_extend(uint64_t word, unsigned bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return (int64_t)(((word & (2 * sign - 1)) ^ sign) - sign);
}

static inline struct pfl_effect pfl_effect_flow(enum pfl_flow flow)
{
    return (struct pfl_effect){.flow = flow};
}

static inline struct pfl_effect pfl_effect_going(enum pfl_flow flow, uint64_t target)
{
    return (struct pfl_effect){.flow = flow, .is_direct = true, .target = target};
}

/* Of an instruction that sets register `to` to `from` plus `amount`, by their DWARF numbers. */
struct pfl_effect pfl_effect_assigning(const struct pfl_arch *arch, unsigned to, unsigned from,
                                       int64_t amount);

/* Notes in `effect` that a register is saved or loaded, if it is one that matters. */
void pfl_effect_access(const struct pfl_arch *arch, struct pfl_effect *effect, unsigned number,
                       bool loads, int64_t offset);

/* Adds to `call` the instruction with that effect, if it is a call of that length. */
void pfl_transfer_add_call(struct pfl_transfer *call, struct pfl_effect effect, unsigned length);

#endif
