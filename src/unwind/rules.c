#include "unwind/rules.h"

#include "unwind/epilogue.h"
#include "unwind/prologue.h"
#include "unwind/rows.h"
#include "unwind/throw.h"

enum {
    ENTRY_CODE_SIZE = 160, /* the dynamic loader's _start has about 70 bytes on x86, more on MIPS */
    CLONE_GAP_SIZE = 16,
    EXIT_REACH = 12,      /* bytes from the return of a thread's function to the call of exit */
    PLT_HEADER_SIZE = 32, /* the header pushes words for lazy binding */
};

_Static_assert(sizeof(struct pfl_rule) == 8, "a rule is stored as the value of a map");

static bool is_saved_nearby(struct pfl_register_rule location)
{
    return location.where == PFL_AT_OFFSET && location.value &&
           location.value == (int16_t)location.value;
}

static struct pfl_rule reduce(const struct pfl_arch *arch, const struct pfl_row *row)
{
    struct pfl_register_rule caller = row->registers[row->return_column];
    struct pfl_register_rule fp = row->registers[arch->fp];
    if (caller.where == PFL_UNDEFINED)
        return (struct pfl_rule){.kind = PFL_RULE_ROOT};

    bool is_in_link = caller.where == PFL_SAME && arch->link && row->return_column == arch->link;
    bool fits =
        row->cfa.where == PFL_IS_OFFSET &&
        (row->cfa_register == arch->sp || row->cfa_register == arch->fp) && row->cfa.value >= 0 &&
        row->cfa.value <= PFL_LARGEST_CFA_OFFSET && (is_in_link || is_saved_nearby(caller)) &&
        (fp.where == PFL_SAME || is_saved_nearby(fp)) && row->registers[arch->sp].where == PFL_SAME;
    if (!fits)
        return (struct pfl_rule){.kind = PFL_RULE_GENERAL};
    return (struct pfl_rule){
        .kind = row->cfa_register == arch->sp ? PFL_RULE_FROM_SP : PFL_RULE_FROM_FP,
        .cfa_offset = (uint32_t)row->cfa.value & PFL_LARGEST_CFA_OFFSET,
        .return_offset = (int16_t)caller.value,
        .fp_offset = (int16_t)fp.value,
    };
}

static struct pfl_rule go_switch_rule(const struct pfl_arch *arch, const struct pfl_row *row)
{
    struct pfl_rule rule = reduce(arch, row);
    rule.kind = rule.kind == PFL_RULE_FROM_SP ? PFL_RULE_GO_SWITCH : PFL_RULE_NONE;
    return rule;
}

/*
 * The instructions after the clone system call run in both the parent and the new thread, so the C
 * library gives them no unwind entry. The gap is followed by the thread's root.
 */
static bool is_after_clone(struct pfl_binary *binary, const struct pfl_fde *gap)
{
    const struct pfl_arch *arch = binary->image->arch;
    struct pfl_row next;
    return gap->end - gap->start <= CLONE_GAP_SIZE && arch->system_call_before &&
           arch->system_call_before(pfl_image_code(binary->image, gap->start + 2)) &&
           pfl_rows_find(binary, gap->end, false, &next) == PFL_ROW_EXACT &&
           reduce(arch, &next).kind == PFL_RULE_ROOT;
}

static bool leads_to_thread_exit(const struct pfl_image *image, uint64_t address)
{
    struct pfl_code code = pfl_image_code(image, address);
    const struct pfl_arch *arch = pfl_arch_at(image->arch, code);
    while (code.address <= address + EXIT_REACH) {
        const struct pfl_landmark *landmark = pfl_arch_landmark(arch, code);
        struct pfl_effect effect = arch->effect_at(code);
        if (landmark || effect.flow != PFL_GOES_ON)
            return landmark && landmark->kind == PFL_THREAD_EXIT;
        code = pfl_code_moved(code, effect.length);
    }
    return false;
}

/* Whether `address` is in _start, which ends at the next unwind entry or its first call. */
static bool is_entry_code(const struct pfl_image *image, const struct pfl_fde *gap,
                          uint64_t address, bool in_call)
{
    if (image->entry < gap->start || address - image->entry >= ENTRY_CODE_SIZE)
        return false;
    struct pfl_code code = pfl_image_code(image, image->entry);
    const struct pfl_arch *arch = pfl_arch_at(image->arch, code);
    bool is_bounded = gap->end - image->entry <= ENTRY_CODE_SIZE;
    for (;;) {
        struct pfl_effect effect = arch->effect_at(code);
        code = pfl_code_moved(code, (int64_t)effect.length * (1 + effect.is_delayed));
        if (code.address > address)
            return true;
        if (effect.flow == PFL_CALLS ? !in_call && !is_bounded
                                     : effect.flow > PFL_PADS && effect.flow != PFL_BRANCHES)
            return false;
    }
}

static struct pfl_rule rule_in_plt(const struct pfl_image *image, const Elf64_Shdr *plt,
                                   uint64_t address)
{
    const struct pfl_arch *arch = image->arch;
    if (arch->plt_depth)
        return pfl_rule_frameless(arch, arch->plt_depth(pfl_image_code(image, address)));
    if (address - plt->sh_addr < PLT_HEADER_SIZE)
        return pfl_prologue_rule_within(image, plt->sh_addr, address);
    return pfl_rule_frameless(arch, 0);
}

static struct pfl_rule rule_without_table(struct pfl_binary *binary, uint64_t address, bool in_call,
                                          bool may_guess)
{
    const struct pfl_image *image = binary->image;
    struct pfl_fde gap;
    Elf64_Shdr plt;
    pfl_frames_find(&binary->frames, address, &gap);

    /* PLT stubs, entry points and clone often have no unwind entry, but their frames are known. */
    if (pfl_image_in_plt(image, address, &plt))
        return rule_in_plt(image, &plt, address);
    if (is_entry_code(image, &gap, address, in_call) ||
        (in_call && leads_to_thread_exit(image, address + 1)))
        return (struct pfl_rule){.kind = PFL_RULE_ROOT};
    if (is_after_clone(binary, &gap))
        return (struct pfl_rule){.kind = PFL_RULE_CLONE};
    if (address == gap.start && !in_call && image->arch->system_call_before &&
        image->arch->system_call_before(pfl_image_code(image, address)))
        return (struct pfl_rule){.kind = PFL_RULE_NONE}; /* see back_into_system_call() */

    if (!may_guess)
        return (struct pfl_rule){.kind = PFL_RULE_NONE};

    struct pfl_rule rule = pfl_epilogue_rule(binary, address + in_call, in_call);
    if (rule.kind == PFL_RULE_NONE && in_call)
        rule = pfl_prologue_rule(image, gap.start, address + 1);
    return rule;
}

/* An .ARM.exidx row is wrong in a prologue or an epilogue, so check it by the instructions. */
static struct pfl_rule confirm(const struct pfl_binary *binary, uint64_t address,
                               struct pfl_rule of_calls)
{
    struct pfl_rule by_code = pfl_epilogue_rule(binary, address, false);
    of_calls.from_code = true;
    if (by_code.kind == PFL_RULE_NONE)
        return of_calls;
    by_code.from_code = by_code.kind != of_calls.kind ||
                        by_code.cfa_offset != of_calls.cfa_offset ||
                        by_code.return_offset != of_calls.return_offset;
    return by_code;
}

/* On ARM, GCC frees a large frame in several instructions, but its CFI changes only at the last. */
static struct pfl_rule confirm_release(const struct pfl_binary *binary, uint64_t address,
                                       struct pfl_rule by_table)
{
    struct pfl_code code = pfl_image_code(binary->image, address);
    if (by_table.kind != PFL_RULE_FROM_SP ||
        pfl_arch_at(&pfl_arch_arm, code)->effect_at(code).sp_change <= 0)
        return by_table;
    struct pfl_rule by_code = pfl_epilogue_rule(binary, address, false);
    return by_code.kind == by_table.kind && by_code.cfa_offset < by_table.cfa_offset ? by_code
                                                                                     : by_table;
}

static struct pfl_rule find_rule(struct pfl_binary *binary, uint64_t offset, bool in_call,
                                 bool may_guess)
{
    const struct pfl_image *image = binary->image;
    uint64_t address;
    struct pfl_row row;
    if (!image->arch || !pfl_image_address(image, offset, &address))
        return (struct pfl_rule){.kind = PFL_RULE_NONE};

    Elf64_Shdr plt;
    switch (pfl_rows_find(binary, address, in_call, &row)) {
    case PFL_ROW_MISSING:
        return rule_without_table(binary, address, in_call, may_guess);
    case PFL_ROW_MALFORMED:
        return (struct pfl_rule){.kind = PFL_RULE_GENERAL};
    case PFL_ROW_UNKNOWABLE:
        return (struct pfl_rule){.kind = PFL_RULE_NONE};
    case PFL_ROW_NO_CALL:
        return (struct pfl_rule){.kind = PFL_RULE_NO_CALL};
    case PFL_ROW_OF_FIBER_ROOT:
        return (struct pfl_rule){.kind = PFL_RULE_FIBER_ROOT};
    case PFL_ROW_OF_MORESTACK:
        return (struct pfl_rule){.kind = PFL_RULE_GO_MORESTACK};
    case PFL_ROW_OF_GO_SWITCH:
        return go_switch_rule(image->arch, &row);
    case PFL_ROW_OF_SIGNAL:
        return (struct pfl_rule){.kind = PFL_RULE_SIGNAL};
    case PFL_ROW_OF_CALLS:
        if (pfl_image_in_plt(image, address, &plt))
            return rule_in_plt(image, &plt, address);
        return in_call ? reduce(image->arch, &row)
                       : confirm(binary, address, reduce(image->arch, &row));
    default:
        break;
    }
    struct pfl_rule rule = reduce(image->arch, &row);
    rule.is_throwing = pfl_throw_is_landing(image, &row, address + in_call);
    return image->arch == &pfl_arch_arm && !in_call ? confirm_release(binary, address, rule) : rule;
}

struct pfl_rule pfl_rules_compute(struct pfl_rules *rules, struct pfl_binary *binary,
                                  uint64_t offset, bool in_call)
{
    if (!pfl_binary_image(binary))
        return (struct pfl_rule){.kind = PFL_RULE_NONE};
    struct pfl_rule rule = find_rule(binary, offset, in_call, true);

    /* If memory runs out, the rule is simply not cached. */
    while (rules->by_binary.count <= binary->index)
        if (!pfl_vector_push(&rules->by_binary, (struct pfl_map){0}))
            return rule;
    pfl_map_set(&rules->by_binary.items[binary->index], 2 * offset + in_call, pfl_rule_pack(rule));
    return rule;
}

struct pfl_rule pfl_rules_of_tables(struct pfl_binary *binary, uint64_t offset, bool in_call)
{
    return pfl_binary_image(binary) ? find_rule(binary, offset, in_call, false)
                                    : (struct pfl_rule){.kind = PFL_RULE_NONE};
}

void pfl_rules_free(struct pfl_rules *rules)
{
    pfl_vector_each (map, &rules->by_binary)
        pfl_map_free(map);
    pfl_vector_free(&rules->by_binary);
}
