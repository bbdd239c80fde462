#include "unwind/rules.h"

#include "unwind/cfi.h"
#include "unwind/epilogue.h"

enum {
    ENTRY_CODE_SIZE = 96, /* the dynamic loader's _start has about 70 bytes */
    CLONE_GAP_SIZE = 16,
};

_Static_assert(sizeof(struct pfl_rule) == 8, "a rule is stored as the value of a map");

static bool is_saved_nearby(struct pfl_location location)
{
    return location.where == PFL_AT_OFFSET && location.value &&
           location.value == (int16_t)location.value;
}

static struct pfl_rule reduce(const struct pfl_arch *arch, const struct pfl_fde *fde,
                              uint64_t address)
{
    struct pfl_row row;
    if (!pfl_cfi_row(fde, address, &row))
        return (struct pfl_rule){.kind = PFL_RULE_GENERAL};
    struct pfl_location caller = row.registers[fde->return_column];
    struct pfl_location fp = row.registers[arch->fp];
    if (caller.where == PFL_UNDEFINED)
        return (struct pfl_rule){.kind = PFL_RULE_ROOT};
    if (fde->is_signal)
        return (struct pfl_rule){.kind = PFL_RULE_SIGNAL};

    bool fits = row.cfa.where == PFL_IS_OFFSET &&
                (row.cfa_register == arch->sp || row.cfa_register == arch->fp) &&
                row.cfa.value > 0 && row.cfa.value <= PFL_LARGEST_CFA_OFFSET &&
                is_saved_nearby(caller) && (fp.where == PFL_SAME || is_saved_nearby(fp)) &&
                row.registers[arch->sp].where == PFL_SAME;
    if (!fits)
        return (struct pfl_rule){.kind = PFL_RULE_GENERAL};
    return (struct pfl_rule){
        .kind = row.cfa_register == arch->sp ? PFL_RULE_FROM_SP : PFL_RULE_FROM_FP,
        .cfa_offset = (uint32_t)row.cfa.value & PFL_LARGEST_CFA_OFFSET,
        .return_offset = (int16_t)caller.value,
        .fp_offset = (int16_t)fp.value,
    };
}

/*
 * No one table can describe the code from a clone call to the branch after it, which runs in the
 * parent and in the new thread. So the C library leaves a gap there, before the thread's root.
 */
static bool is_after_clone(const struct pfl_binary *binary, const struct pfl_fde *gap)
{
    const struct pfl_arch *arch = binary->image->arch;
    struct pfl_fde next;
    return gap->end - gap->start <= CLONE_GAP_SIZE &&
           arch->system_call_before(pfl_image_code(binary->image, gap->start + 2)) &&
           pfl_frames_find(&binary->frames, gap->end, &next) &&
           reduce(arch, &next, gap->end).kind == PFL_RULE_ROOT;
}

static struct pfl_rule find_rule(struct pfl_binary *binary, uint64_t offset, bool in_call)
{
    const struct pfl_image *image = binary->image;
    uint64_t address;
    struct pfl_fde fde;
    GElf_Shdr plt;

    if (!image->arch || !pfl_image_address(image, offset, &address))
        return (struct pfl_rule){.kind = PFL_RULE_NONE};
    if (pfl_frames_find(&binary->frames, address, &fde))
        return reduce(image->arch, &fde, address);

    /* Two kinds of code often lack a table, and need none. */
    if (pfl_image_in_plt(image, address, &plt))
        return pfl_rule_frameless(image->arch,
                                  image->arch->plt_depth(pfl_image_code(image, address)));
    if (image->entry >= fde.start && image->entry <= address &&
        fde.end - image->entry <= ENTRY_CODE_SIZE)
        return (struct pfl_rule){.kind = PFL_RULE_ROOT};

    if (is_after_clone(binary, &fde))
        return (struct pfl_rule){.kind = PFL_RULE_CLONE};
    if (address == fde.start && !in_call &&
        image->arch->system_call_before(pfl_image_code(image, address)))
        return (struct pfl_rule){.kind = PFL_RULE_NONE}; /* the walk steps back into the table */
    return pfl_epilogue_rule(binary, address + in_call, in_call);
}

struct pfl_rule pfl_rules_compute(struct pfl_rules *rules, struct pfl_binary *binary,
                                  uint64_t offset, bool in_call)
{
    if (!pfl_binary_image(binary))
        return (struct pfl_rule){.kind = PFL_RULE_NONE};
    struct pfl_rule rule = find_rule(binary, offset, in_call);

    /* Without memory the rule is only computed again. */
    while (rules->by_binary.count <= binary->index)
        if (!pfl_vector_push(&rules->by_binary, (struct pfl_map){0}))
            return rule;
    uint64_t packed;
    memcpy(&packed, &rule, sizeof packed);
    pfl_map_set(&rules->by_binary.items[binary->index], offset, packed);
    return rule;
}

void pfl_rules_free(struct pfl_rules *rules)
{
    pfl_vector_each (map, &rules->by_binary)
        pfl_map_free(map);
    pfl_vector_free(&rules->by_binary);
}
