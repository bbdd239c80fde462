#include "unwind/epilogue.h"

enum {
    MOST_INSTRUCTIONS = 8192,
    MOST_PATHS = 256,
    CALL_ALIGNMENT = 16, /* of the stack at a call, and of most functions */
};

/* A stack address, relative to a register as it was at the start. */
struct place {
    enum {
        NOWHERE,
        FROM_SP,
        FROM_FP
    } base;
    int64_t offset;
};

struct path {
    uint64_t address;
    struct place sp;
    struct place fp;      /* what the frame pointer holds */
    struct place fp_slot; /* where it was last loaded from */
    /* The stack at a call that may never return, so that the next function may have begun. */
    struct place doubtful_call;
    bool after_call;
};

struct search {
    const struct pfl_binary *binary;
    const struct pfl_arch *arch;
    struct pfl_fde gap;
    struct path paths[MOST_PATHS]; /* each begins at an address of its own */
    size_t count;
    int budget;
};

static struct place plus(struct place place, int64_t amount)
{
    return (struct place){place.base, place.offset + amount};
}

static void move_stack(struct path *path, struct pfl_effect effect)
{
    if (effect.kind == PFL_LEAVES_FRAME)
        path->sp = path->fp;
    if (effect.kind == PFL_LEAVES_FRAME || effect.kind == PFL_POPS_FP ||
        effect.kind == PFL_LOADS_FP) {
        path->fp_slot = plus(path->sp, effect.kind == PFL_LOADS_FP ? effect.amount : 0);
        path->fp.base = NOWHERE;
    }
    if (effect.kind == PFL_LEAVES_FRAME || effect.kind == PFL_POPS_FP ||
        effect.kind == PFL_ADDS_TO_SP)
        path->sp.offset += effect.amount;
    else if (effect.kind == PFL_SETS_SP_FROM_FP)
        path->sp = plus(path->fp, effect.amount);
    else if (effect.kind == PFL_SETS_FP_FROM_SP)
        path->fp = plus(path->sp, effect.amount);
    else if (effect.kind == PFL_LOSES_SP)
        path->sp.base = NOWHERE;
}

/* The rule that follows from a path's stack pointer being at the return address. */
static struct pfl_rule conclude(const struct search *search, const struct path *path)
{
    int64_t word = search->arch->word_size;
    int64_t cfa = path->sp.offset + word;
    struct place slot = path->fp_slot;
    bool fell_through = path->doubtful_call.base == path->sp.base &&
                        (cfa - path->doubtful_call.offset) % CALL_ALIGNMENT;
    if (path->sp.base == NOWHERE || cfa < word || cfa > PFL_LARGEST_CFA_OFFSET || fell_through)
        return (struct pfl_rule){.kind = PFL_RULE_NONE};

    /* A slot below the stack pointer is one that is still to be filled, from the register. */
    bool is_saved = slot.base == path->sp.base && (slot.base == FROM_FP || slot.offset >= 0) &&
                    slot.offset < cfa && cfa - slot.offset < INT16_MAX;
    return (struct pfl_rule){
        .kind = path->sp.base == FROM_SP ? PFL_RULE_FROM_SP : PFL_RULE_FROM_FP,
        .from_code = true,
        .cfa_offset = (uint32_t)cfa & PFL_LARGEST_CFA_OFFSET,
        .return_offset = (int16_t)-word,
        .fp_offset = (int16_t)(is_saved ? slot.offset - cfa : 0),
    };
}

static void add_path(struct search *search, struct path path, uint64_t address)
{
    for (size_t i = 0; i < search->count; i++)
        if (search->paths[i].address == address)
            return;
    path.address = address;
    if (search->count < MOST_PATHS)
        search->paths[search->count++] = path;
}

/* A jump to the start of a function that has a table, or into the PLT, is as good as a return. */
static bool is_tail_call(const struct search *search, uint64_t target)
{
    struct pfl_fde fde;
    GElf_Shdr plt;
    return pfl_image_in_plt(search->binary->image, target, &plt) ||
           (pfl_frames_find(&search->binary->frames, target, &fde) && fde.start == target);
}

static struct pfl_rule follow(struct search *search, struct path path)
{
    while (path.address >= search->gap.start && path.address < search->gap.end &&
           search->budget--) {
        struct pfl_effect effect =
            search->arch->effect_at(pfl_image_code(search->binary->image, path.address));
        if (effect.kind == PFL_STOPS ||
            (effect.kind == PFL_PADS && path.after_call && effect.length > 1))
            break;
        if (path.after_call && (effect.kind == PFL_PADS || path.address % CALL_ALIGNMENT == 0))
            path.doubtful_call = path.sp;
        path.after_call = effect.kind == PFL_CALLS;
        path.address += effect.length;

        uint64_t target = path.address + (uint64_t)effect.amount;
        if (effect.kind == PFL_RETURNS ||
            (effect.kind == PFL_JUMPS && is_tail_call(search, target)))
            return conclude(search, &path);
        if (effect.kind == PFL_JUMPS || effect.kind == PFL_BRANCHES)
            add_path(search, path, target);
        if (effect.kind == PFL_JUMPS)
            break;
        move_stack(&path, effect);
    }
    return (struct pfl_rule){.kind = PFL_RULE_NONE};
}

struct pfl_rule pfl_epilogue_rule(const struct pfl_binary *binary, uint64_t address,
                                  bool after_call)
{
    struct search search = {
        .binary = binary, .arch = binary->image->arch, .budget = MOST_INSTRUCTIONS};
    pfl_frames_find(&binary->frames, address - after_call, &search.gap);
    add_path(&search,
             (struct path){.sp = {FROM_SP, 0}, .fp = {FROM_FP, 0}, .after_call = after_call},
             address);

    struct pfl_rule rule = {.kind = PFL_RULE_NONE};
    for (size_t i = 0; i < search.count && search.budget > 0 && rule.kind == PFL_RULE_NONE; i++)
        rule = follow(&search, search.paths[i]);
    return rule;
}
