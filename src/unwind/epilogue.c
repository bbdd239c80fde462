#include "unwind/epilogue.h"

enum {
    MOST_INSTRUCTIONS = 8192,
    MOST_PATHS = 256,
    CALL_ALIGNMENT = 16, /* on x86: of the stack at a call, and of most functions */
};

/* A stack address, relative to a register as it was at the start. */
struct stack_address {
    enum {
        NOWHERE,
        FROM_SP,
        FROM_FP
    } base;
    int64_t offset;
};

/* Where the caller's value of a register is at the start. Its first save or load shows that. */
struct origin {
    enum {
        UNKNOWN,
        IN_REGISTER,
        IN_SLOT
    } state;
    struct stack_address slot;
};

struct code_path {
    uint64_t address;
    struct stack_address sp, fp; /* their current values */
    struct origin fp_origin, link_origin;
    /* The stack pointer at a possible noreturn call, after which the next function may begin. */
    struct stack_address doubtful_call;
    bool after_call;
    bool has_lost_link; /* a call has overwritten the link register, and it is not reloaded yet */
    bool has_loaded_link;
};

struct return_search {
    const struct pfl_binary *binary; /* NULL for generated code, which is in `copy` */
    struct pfl_code copy;
    const struct pfl_arch *arch;
    struct pfl_fde gap;
    struct code_path paths[MOST_PATHS]; /* each begins at an address of its own */
    size_t count;
    int budget;
};

static struct stack_address plus(struct stack_address place, int64_t amount)
{
    return (struct stack_address){place.base, place.offset + amount};
}

static void note_access(struct origin *origin, struct pfl_access access, struct stack_address sp)
{
    if (access.kind == PFL_SAVED && origin->state == UNKNOWN)
        origin->state = IN_REGISTER;
    else if (access.kind == PFL_LOADED && origin->state != IN_REGISTER)
        *origin = (struct origin){IN_SLOT, plus(sp, access.offset)};
}

/* False if the path has run past a noreturn call into the next function. */
static bool apply(struct code_path *path, const struct pfl_effect *effect, bool has_link)
{
    if (effect->sp_from_fp)
        path->sp = path->fp;
    if (effect->link.kind == PFL_SAVED && path->has_lost_link && path->link_origin.state == UNKNOWN)
        return false;
    /* Ignore saves and loads after a tail call, and ARM's use of lr as a scratch register. */
    if (effect->link.kind == PFL_SAVED && path->link_origin.state == IN_SLOT)
        path->has_loaded_link = true;
    if (!path->has_loaded_link) {
        note_access(&path->link_origin, effect->link, path->sp);
        if (effect->fp.kind == PFL_LOADED || (has_link && !path->has_lost_link))
            note_access(&path->fp_origin, effect->fp, path->sp);
    }
    path->has_lost_link &= effect->link.kind != PFL_LOADED;

    if (effect->fp.kind == PFL_LOADED)
        path->fp.base = NOWHERE;
    path->sp.offset += effect->sp_change;
    if (effect->loses_sp)
        path->sp.base = NOWHERE;
    path->fp = plus(effect->fp_from_sp ? path->sp : path->fp, effect->fp_change);
    return true;
}

/* The distance of a slot from the CFA, or 0. A slot below sp has not been written yet. */
static int16_t distance_of(struct origin origin, struct stack_address cfa)
{
    struct stack_address slot = origin.slot;
    bool is_filled = origin.state == IN_SLOT && slot.base == cfa.base &&
                     (slot.base == FROM_FP || slot.offset >= 0);
    return (int16_t)(is_filled && slot.offset < cfa.offset && cfa.offset - slot.offset < INT16_MAX
                         ? slot.offset - cfa.offset
                         : 0);
}

/* The rule at the start of a path that has reached a return. */
static struct pfl_rule conclude(const struct return_search *search, const struct code_path *path)
{
    int64_t pushed = search->arch->link ? 0 : search->arch->word_size;
    struct stack_address cfa = plus(path->sp, pushed);
    int16_t return_offset = (int16_t)(pushed ? -pushed : distance_of(path->link_origin, cfa));

    /* The offset does not fit in a rule. Truncate, since a frame pointer would skip callers. */
    struct origin link = path->link_origin;
    if (!pushed && link.state == IN_SLOT && link.slot.base == cfa.base &&
        cfa.offset - link.slot.offset >= INT16_MAX)
        return (struct pfl_rule){.kind = PFL_RULE_GENERAL};

    bool is_sound = pushed ? path->doubtful_call.base != cfa.base ||
                                 (cfa.offset - path->doubtful_call.offset) % CALL_ALIGNMENT == 0
                           : !path->has_lost_link &&
                                 (path->link_origin.state == IN_SLOT) == (return_offset != 0);
    if (!is_sound || cfa.base == NOWHERE || cfa.offset < pushed ||
        cfa.offset > PFL_LARGEST_CFA_OFFSET)
        return (struct pfl_rule){.kind = PFL_RULE_NONE};
    return (struct pfl_rule){
        .kind = cfa.base == FROM_SP ? PFL_RULE_FROM_SP : PFL_RULE_FROM_FP,
        .from_code = true,
        .cfa_offset = (uint32_t)cfa.offset & PFL_LARGEST_CFA_OFFSET,
        .return_offset = return_offset,
        .fp_offset = distance_of(path->fp_origin, cfa),
    };
}

static void add_path(struct return_search *search, struct code_path path, uint64_t address)
{
    for (size_t i = 0; i < search->count; i++)
        if (search->paths[i].address == address)
            return;
    path.address = address;
    if (search->count < MOST_PATHS)
        search->paths[search->count++] = path;
}

/* A jump to the start of a function that has a table, or into the PLT, is a tail call. */
static bool is_return_or_tail_call(const struct return_search *search, const struct code_path *path,
                                   const struct pfl_effect *jump)
{
    struct pfl_fde fde;
    Elf64_Shdr plt;
    if (jump->flow == PFL_JUMPS_AWAY)
        return path->link_origin.state == IN_SLOT && !path->has_lost_link;
    return jump->flow == PFL_RETURNS ||
           (jump->flow == PFL_JUMPS && search->binary &&
            (pfl_image_in_plt(search->binary->image, jump->target, &plt) ||
             (pfl_frames_find(&search->binary->frames, jump->target, &fde) &&
              fde.start == jump->target)));
}

/* Applies the next instruction, with the one in its delay slot, and gives its effect. */
static struct pfl_effect advance(const struct return_search *search, struct code_path *path)
{
    const struct pfl_arch *arch = search->arch;
    struct pfl_code code =
        search->binary
            ? pfl_image_code(search->binary->image, path->address)
            : pfl_code_moved(search->copy, (int64_t)(path->address - search->copy.address));
    struct pfl_effect effect = arch->effect_at(code);
    /* Generated stubs pad after calls, call with any alignment, and reload what they have kept. */
    if (!search->binary)
        path->after_call = false;
    if (!search->binary && !arch->link && !effect.sp_change)
        effect.fp.kind = PFL_UNTOUCHED;

    bool is_function_start = effect.flow == PFL_PADS && effect.length > 1;
    if (path->after_call && is_function_start)
        return pfl_effect_flow(PFL_STOPS);
    if (path->after_call && (effect.flow == PFL_PADS || path->address % CALL_ALIGNMENT == 0))
        path->doubtful_call = path->sp;

    bool goes_on = apply(path, &effect, arch->link);
    path->address += effect.length;
    if (effect.is_delayed) {
        struct pfl_effect delayed = arch->effect_at(pfl_code_moved(code, effect.length));
        goes_on &= apply(path, &delayed, arch->link);
        path->address += delayed.length;
    }
    path->after_call = effect.flow == PFL_CALLS;
    path->has_lost_link |= path->after_call;
    return goes_on ? effect : pfl_effect_flow(PFL_STOPS);
}

/* Restoring the frame pointer from the slot that it points to proves a frame-pointer frame. */
static bool has_left_frame(const struct return_search *search, const struct code_path *path)
{
    struct origin fp = path->fp_origin;
    return !search->arch->link && fp.state == IN_SLOT && fp.slot.base == FROM_FP && !fp.slot.offset;
}

static struct pfl_rule follow(struct return_search *search, struct code_path path)
{
    while (path.address >= search->gap.start && path.address < search->gap.end &&
           search->budget-- > 0) {
        struct pfl_effect effect = advance(search, &path);
        if (search->binary && has_left_frame(search, &path)) {
            struct pfl_rule framed = pfl_rule_framed(search->arch);
            framed.from_code = true;
            return framed;
        }
        if (is_return_or_tail_call(search, &path, &effect))
            return conclude(search, &path);
        if (effect.flow == PFL_JUMPS || effect.flow == PFL_BRANCHES)
            add_path(search, path, effect.target);
        /*
         * An indirect jump is followed by a case of its switch, or by the next function. Both lead
         * to a return. On ARM it is followed by the jump table instead.
         */
        if (effect.flow == PFL_JUMPS_AWAY && !search->arch->variant_at)
            add_path(search, path, path.address);
        if (effect.flow == PFL_STOPS || effect.flow == PFL_JUMPS || effect.flow == PFL_JUMPS_AWAY)
            break;
    }
    return (struct pfl_rule){.kind = PFL_RULE_NONE};
}

static struct pfl_rule search_from(struct return_search *search, uint64_t address, bool after_call)
{
    add_path(search,
             (struct code_path){.sp = {FROM_SP, 0},
                                .fp = {FROM_FP, 0},
                                .after_call = after_call,
                                .has_lost_link = after_call},
             address);

    struct pfl_rule rule = {.kind = PFL_RULE_NONE};
    for (size_t i = 0; i < search->count && search->budget > 0 && rule.kind == PFL_RULE_NONE; i++)
        rule = follow(search, search->paths[i]);
    return rule;
}

struct pfl_rule pfl_epilogue_rule(const struct pfl_binary *binary, uint64_t address,
                                  bool after_call)
{
    struct return_search search = {
        .binary = binary,
        .arch = pfl_arch_at(binary->image->arch, pfl_image_code(binary->image, address)),
        .budget = MOST_INSTRUCTIONS,
    };
    pfl_frames_find(&binary->frames, address - after_call, &search.gap);
    return search_from(&search, address, after_call);
}

struct pfl_rule pfl_epilogue_rule_in(const struct pfl_arch *arch, struct pfl_code code,
                                     bool after_call)
{
    struct return_search search = {
        .copy = code,
        .arch = arch,
        .gap = {.start = code.address - (uint64_t)(code.at - code.begin),
                .end = code.address + (uint64_t)(code.end - code.at)},
        .budget = MOST_INSTRUCTIONS,
    };
    return search_from(&search, code.address, after_call);
}
