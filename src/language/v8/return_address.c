#include "language/v8/return_address.h"

#include "language/x86_code.h"

enum {
    RSP = 4,
    RBP = 5,
    REGISTERS = 16,
    WORD = 8,
    SLOTS = 128,
    FIRST_SLOT = 32, /* where the stack pointer is at the start */

    /* Where a value was at the start. */
    LOST = 0,
    FROM_REGISTER = 1,
    FROM_SLOT = FROM_REGISTER + REGISTERS,

    MOST_PATHS = 64,
    MOST_INSTRUCTIONS = 4096,
    LONGEST_PROLOGUE = 16, /* instructions; also of an epilogue */
};

/* Only moves are followed, since a return address is never computed. */
struct move_path {
    uint64_t address;
    int64_t sp; /* an index of `slots`, or outside them */
    uint8_t registers[REGISTERS];
    uint8_t slots[SLOTS];
};

struct move_search {
    struct pfl_code code;
    struct pfl_v8_code_habits habits;
    struct move_path paths[MOST_PATHS];
    size_t count;
    int budget;
    bool has_called;
};

static const struct pfl_v8_return undecided = {0};
static const struct pfl_v8_return in_frame = {PFL_V8_RETURN_IN_FRAME, 0};

static uint8_t load(const struct move_path *path, int64_t offset)
{
    uint64_t slot = (uint64_t)(path->sp + offset / WORD);
    return slot < SLOTS && offset % WORD == 0 ? path->slots[slot] : LOST;
}

static void store(struct move_path *path, int64_t offset, uint8_t origin)
{
    uint64_t slot = (uint64_t)(path->sp + offset / WORD);
    if (slot < SLOTS)
        path->slots[slot] = origin;
}

static uint8_t load_operand(const struct move_path *path, const struct pfl_x86_instruction *in)
{
    if (!in->in_memory)
        return path->registers[in->rm];
    return in->rm == RSP ? load(path, in->displacement) : LOST;
}

static void store_operand(struct move_path *path, const struct pfl_x86_instruction *in,
                          uint8_t origin)
{
    if (!in->in_memory)
        path->registers[in->rm] = origin;
    else if (in->rm == RSP)
        store(path, in->displacement, origin);
}

static void apply(struct move_path *path, const struct pfl_x86_instruction *in,
                  const struct pfl_effect *effect)
{
    bool is_push = in->opcode >> 3 == 0x50 >> 3 || (in->opcode == 0xff && in->reg == 6);
    bool is_pop = in->opcode >> 3 == 0x58 >> 3 || in->opcode == 0x8f;
    uint8_t moved = is_push ? load_operand(path, in) : load(path, 0);
    if (effect->loses_sp) {
        memset(path->slots, LOST, sizeof path->slots);
        path->sp = FIRST_SLOT;
    }
    path->sp += effect->sp_change / WORD;

    if (is_push || in->opcode == 0x68 || in->opcode == 0x6a)
        store(path, 0, is_push ? moved : LOST);
    else if (is_pop)
        store_operand(path, in, moved);
    else if (in->opcode == 0x89)
        store_operand(path, in, in->wide ? path->registers[in->reg] : LOST);
    else if (in->opcode == 0x8b || in->opcode == 0x8d)
        path->registers[in->reg] = in->wide && in->opcode == 0x8b ? load_operand(path, in) : LOST;
}

static struct pfl_v8_return return_from(uint8_t origin)
{
    if (origin >= FROM_SLOT)
        return (struct pfl_v8_return){PFL_V8_RETURN_ON_STACK, (unsigned)origin - FROM_SLOT};
    if (origin == LOST)
        return undecided;
    return (struct pfl_v8_return){PFL_V8_RETURN_IN_REGISTER,
                                  pfl_x86_code_register((unsigned)origin - FROM_REGISTER)};
}

static bool leaves_frame(const struct pfl_x86_instruction *in, const struct pfl_effect *effect)
{
    bool loads_fp =
        in->opcode == 0x8b && in->in_memory && in->reg == RBP; /* a tail call, a throw */
    return effect->sp_from_fp || effect->fp.kind == PFL_LOADED || loads_fp;
}

/* It jumps through a table, or to a register that it has just added a table's entry to. */
static bool is_switch(struct pfl_code code, const struct pfl_x86_instruction *jump)
{
    if (jump->in_memory)
        return jump->rm == PFL_X86_NO_BASE;
    return code.at - code.begin >= 3 && code.at[-3] >> 3 == 0x48 >> 3 && (code.at[-2] | 2) == 3 &&
           code.at[-1] >= 0xc0;
}

static void add_path(struct move_search *search, const struct move_path *path, uint64_t address)
{
    for (size_t i = 0; i < search->count; i++)
        if (search->paths[i].address == address)
            return;
    if (search->count < MOST_PATHS && !search->habits.is_mostly_framed) {
        search->paths[search->count] = *path;
        search->paths[search->count++].address = address;
    }
}

static struct pfl_code code_at(const struct move_search *search, uint64_t address)
{
    return pfl_code_moved(search->code, (int64_t)(address - search->code.address));
}

static struct pfl_v8_return follow(struct move_search *search, struct move_path path)
{
    while (search->budget-- > 0) {
        struct pfl_code code = code_at(search, path.address);
        struct pfl_effect effect = pfl_arch_x86_64.effect_at(code);
        struct pfl_x86_instruction in;
        if (effect.flow == PFL_STOPS || !pfl_x86_code_decode(code, &in))
            break;
        if (effect.fp_from_sp)
            return return_from(load(&path, WORD));
        if (effect.flow == PFL_RETURNS ||
            (effect.flow == PFL_JUMPS_AWAY && !search->habits.is_mostly_framed &&
             !is_switch(code, &in)) ||
            (effect.flow == PFL_CALLS && path.address < search->habits.prologue_end))
            return return_from(load(&path, 0));
        if (leaves_frame(&in, &effect) ||
            (effect.flow == PFL_CALLS && !search->habits.calls_without_frame))
            return in_frame;

        search->has_called |= effect.flow == PFL_CALLS;
        apply(&path, &in, &effect);
        path.address += effect.length;
        if (effect.flow == PFL_JUMPS || effect.flow == PFL_BRANCHES)
            add_path(search, &path, effect.target);
        if (effect.flow == PFL_JUMPS_AWAY) /* one of its cases follows */
            add_path(search, &path, path.address);
        if (effect.flow == PFL_JUMPS || effect.flow == PFL_JUMPS_AWAY)
            break;
    }
    return undecided;
}

struct pfl_v8_return pfl_v8_return_find(struct pfl_code code, struct pfl_v8_code_habits habits)
{
    struct move_search search;
    search.code = code;
    search.habits = habits;
    search.count = 1;
    search.budget = habits.is_mostly_framed ? LONGEST_PROLOGUE : MOST_INSTRUCTIONS;
    search.has_called = false;
    struct move_path *first = search.paths;
    *first = (struct move_path){.address = code.address, .sp = FIRST_SLOT};
    for (unsigned i = 0; i < REGISTERS; i++)
        first->registers[i] = (uint8_t)(FROM_REGISTER + i);
    for (unsigned i = FIRST_SLOT; i < SLOTS; i++)
        first->slots[i] = (uint8_t)(FROM_SLOT + i - FIRST_SLOT);

    for (size_t i = 0; i < search.count; i++) {
        struct pfl_v8_return found = follow(&search, search.paths[i]);
        if (found.kind)
            return found;
    }
    /* Code that only throws never leaves its frame. */
    bool is_framed = code.at < code.end && (habits.is_mostly_framed || search.has_called);
    return is_framed ? in_frame : (struct pfl_v8_return){PFL_V8_RETURN_UNKNOWN, 0};
}
