#include "unwind/rows.h"

#include "unwind/exidx.h"

enum {
    LONGEST_TRAMPOLINE = 9,
};

static struct pfl_register_rule saved_at(int64_t offset)
{
    return (struct pfl_register_rule){PFL_AT_OFFSET, (int32_t)offset, NULL};
}

static struct pfl_row row_above_sp(const struct pfl_arch *arch, int64_t size)
{
    return (struct pfl_row){.cfa = {PFL_IS_OFFSET, (int32_t)size, NULL},
                            .cfa_register = arch->sp,
                            .return_column = arch->pc};
}

/* Whether `address` is in a signal trampoline that starts at most `reach` bytes before it. */
static bool find_signal_row(const struct pfl_image *image, uint64_t address, unsigned reach,
                            struct pfl_row *row)
{
    const struct pfl_arch *arch = image->arch;
    struct pfl_code code = pfl_image_code(image, address);
    for (unsigned back = 0; back <= reach; back += arch->alignment) {
        const struct pfl_landmark *mark =
            pfl_arch_landmark(arch, pfl_code_moved(code, -(int64_t)back));
        if (!mark || mark->kind != PFL_SIGNAL_RETURN || back > mark->size)
            continue;
        struct pfl_signal_frame frame = mark->signal;
        *row = row_above_sp(arch, 0);
        for (unsigned i = 0; i < frame.count; i++)
            row->registers[frame.order ? frame.order[i] : i] =
                saved_at(frame.first + i * frame.stride);
        row->registers[arch->pc] = saved_at(frame.pc_offset);
        return true;
    }
    return false;
}

static bool follows_call(const struct pfl_image *image, uint64_t address)
{
    struct pfl_transfer call = image->arch->call_before(pfl_image_code(image, address));
    return call.direct || call.indirect;
}

static bool is_fiber_root(const struct pfl_image *image, uint64_t address)
{
    struct pfl_code code = pfl_image_code(image, address);
    const struct pfl_landmark *mark = pfl_arch_landmark(pfl_arch_at(image->arch, code), code);
    return mark && (mark->kind == PFL_CONTEXT_START ||
                    (mark->kind == PFL_FIBER_EXIT && !follows_call(image, address)));
}

static enum pfl_row_source find_go_row(const struct pfl_binary *binary,
                                       const struct pfl_go_function *function, uint64_t address,
                                       bool in_call, struct pfl_row *row)
{
    const struct pfl_arch *arch = binary->image->arch;
    bool is_x86_64 = arch == &pfl_arch_x86_64;
    int64_t word = arch->word_size;
    int64_t depth = pfl_go_table_depth(&binary->go, function, address);
    bool is_morestack = strcmp(function->name, "runtime.morestack") == 0;
    if (is_morestack && is_x86_64 && in_call)
        return PFL_ROW_OF_MORESTACK;

    /* mcall parks its goroutine, and starts the scheduler on an empty stack. */
    bool is_root =
        function->is_root || is_morestack || strcmp(function->name, "runtime.mcall") == 0;
    if (!is_root &&
        (depth < 0 || depth > INT32_MAX / 2 || (function->switches_stacks && !is_x86_64)))
        return PFL_ROW_UNKNOWABLE;

    *row = row_above_sp(arch, arch->link ? depth : depth + word);
    if (is_root)
        row->registers[arch->pc].where = PFL_UNDEFINED;
    else if (!arch->link || depth)
        row->registers[arch->pc] = saved_at(arch->link ? -depth : -word);
    else
        row->return_column = arch->link;
    if (is_x86_64 && depth && in_call)
        row->registers[arch->fp] = saved_at(-2 * word);

    /* The runtime's signal handler makes a goroutine call this from any instruction. */
    if (is_x86_64 && strcmp(function->name, "runtime.asyncPreempt") == 0)
        return PFL_ROW_OF_SIGNAL;
    return function->switches_stacks && !is_root ? PFL_ROW_OF_GO_SWITCH : PFL_ROW_EXACT;
}

/*
 * On ARM64, glibc's table for _dl_runtime_resolve leaves out the two words that the PLT pushed.
 * That row is recognised by a return address slot above the CFA.
 */
static void correct_lazy_binding(struct pfl_row *row)
{
    struct pfl_register_rule link = row->registers[pfl_arch_arm64.link];
    if (row->cfa.where != PFL_IS_OFFSET || link.where != PFL_AT_OFFSET || link.value != 8)
        return;
    row->cfa.value += 16;
    for (unsigned i = 0; i < PFL_REGISTERS; i++)
        row->registers[i].value -= row->registers[i].where == PFL_AT_OFFSET ? 16 : 0;
}

static enum pfl_row_source find_row(struct pfl_binary *binary, uint64_t address, bool in_call,
                                    struct pfl_row *row)
{
    const struct pfl_image *image = binary->image;
    struct pfl_go_function function;
    struct pfl_fde fde;

    bool has_entry = pfl_frames_find(&binary->frames, address, &fde);
    unsigned reach = in_call || has_entry ? 0 : LONGEST_TRAMPOLINE;

    /* On x86 no landmark is inside an unwind entry. Skipping the search avoids paging in code. */
    bool is_within =
        has_entry && !image->arch->link && !fde.is_signal && address + in_call < fde.end;
    if (!is_within && find_signal_row(image, address + in_call, reach, row))
        return PFL_ROW_OF_SIGNAL;
    if (!is_within && in_call && is_fiber_root(image, address + 1))
        return PFL_ROW_OF_FIBER_ROOT;
    if (pfl_go_table_find(&binary->go, address, &function))
        return find_go_row(binary, &function, address, in_call, row);
    if (!is_within && in_call && !image->arch->link && !(has_entry && fde.is_signal) &&
        !follows_call(image, address + 1))
        return PFL_ROW_NO_CALL;
    if (!has_entry) {
        pfl_binary_load_all_frames(binary);
        has_entry = pfl_frames_find(&binary->frames, address, &fde);
    }
    if (has_entry && !pfl_cfi_row(&fde, address, row))
        return PFL_ROW_MALFORMED;
    if (has_entry && image->arch == &pfl_arch_arm64 && !fde.is_signal)
        correct_lazy_binding(row);
    if (has_entry)
        return fde.is_signal ? PFL_ROW_OF_SIGNAL : PFL_ROW_EXACT;
    return pfl_exidx_row(image, address, row) ? PFL_ROW_OF_CALLS : PFL_ROW_MISSING;
}

enum pfl_row_source pfl_rows_find(struct pfl_binary *binary, uint64_t address, bool in_call,
                                  struct pfl_row *row)
{
    enum pfl_row_source source = find_row(binary, address, in_call, row);
    bool has_debug = __atomic_load_n(&binary->frames.has_debug, __ATOMIC_ACQUIRE);
    return pfl_image_is_intact(binary->image) &&
                   (!has_debug || pfl_image_is_intact(binary->frames_file))
               ? source
               : PFL_ROW_MALFORMED;
}
