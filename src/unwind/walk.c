#include "unwind/walk.h"

#include "unwind/fiber.h"
#include "unwind/frame_pointer_search.h"
#include "unwind/go_switch.h"
#include "unwind/recursion.h"

enum {
    WIDEST_ADDRESS = 48, /* bits; ARM64's pointer authentication uses the rest */
    NARROWEST_ADDRESS = 36,
    USUAL_DEPTH = 128,  /* after so many frames, a stack may be in a recursion */
    MOST_DESCENTS = 64, /* a damaged stack may have a cycle */
};

static bool load_registers(struct pfl_frame *frame, const struct perflet_registers *sampled)
{
    const struct pfl_arch *arch = frame->arch;
    const uint64_t *value = sampled->values;
    frame->registers.known = 0;
    for (uint64_t mask = sampled->mask; mask; mask &= mask - 1, value++) {
        int bit = __builtin_ctzll(mask);
        if (bit < PFL_REGISTERS && (arch->sample_registers >> bit & 1))
            pfl_registers_set(&frame->registers,
                              (unsigned)(arch->dwarf_number ? arch->dwarf_number[bit] : bit),
                              arch->word_size == 8 ? *value : (uint32_t)*value);
    }
    uint64_t needed = pfl_register_bit(arch->sp) | pfl_register_bit(arch->pc);
    return (frame->registers.known & needed) == needed;
}

/* Takes a signature or the Thumb bit off a return address. */
static uint64_t bare_address(const struct pfl_walker *walk, uint64_t pc)
{
    if (!walk->frame.arch->signs_returns)
        return pc & ~UINT64_C(1);
    for (int bits = WIDEST_ADDRESS; bits >= NARROWEST_ADDRESS; bits--)
        if (pfl_space_find(walk->space, (pc & ((UINT64_C(1) << bits) - 1)) - 1))
            return pc & ((UINT64_C(1) << bits) - 1);
    return pc;
}

/* A rule from JIT instructions is used only if its return address is in mapped code. */
static struct pfl_rule rule_of_jit_code(const struct pfl_walker *walk, uint64_t pc)
{
    const struct pfl_frame *frame = &walk->frame;
    struct pfl_rule rule =
        pfl_jit_rules_get(&walk->unwinder->jit_rules, &walk->unwinder->live.reader, frame->arch,
                          walk->record, pc, !frame->interrupted);
    uint64_t slot =
        frame->registers.values[frame->arch->sp] + rule.cfa_offset + (uint64_t)rule.return_offset;
    uint64_t caller;
    if (rule.kind != PFL_RULE_NONE && pfl_memory_peek(frame->memory, slot, &caller) &&
        !pfl_space_find(walk->space, caller))
        rule.kind = PFL_RULE_NONE;
    rule.from_code &= rule.kind != PFL_RULE_NONE;
    return rule;
}

static inline size_t recent_index(uint64_t pc)
{
    return (size_t)((pc ^ pc >> 13) % PFL_RECENT_RULES);
}

/* Finds the binary and the rule of the frame at `pc`. False if it is not mapped. */
static inline bool locate(struct pfl_walker *walk, uint64_t pc)
{
    bool in_call = !walk->frame.interrupted;
    uint64_t address = pc - in_call;
    if (!walk->mapping || address < walk->mapping->start || address >= walk->mapping->end)
        walk->mapping = pfl_space_find(walk->space, address);
    if (!walk->mapping)
        return false;
    struct pfl_code_site *site = &walk->frame.site;
    *site = (struct pfl_code_site){walk->mapping->binary, address - walk->mapping->bias};
    if (PFL_UNLIKELY(pfl_file_span_has(&walk->guided_code, *site))) {
        walk->rule = (struct pfl_rule){.kind = PFL_RULE_NONE};
        return true;
    }
    walk->rule = pfl_rules_get(&walk->unwinder->rules, site->binary, site->offset, in_call);
    if (PFL_UNLIKELY(walk->rule.kind == PFL_RULE_NONE && site->binary->kind == PFL_BINARY_MEMORY)) {
        walk->chain->is_from_window = false;
        if (walk->unwinder->is_live && !walk->guide)
            walk->rule = rule_of_jit_code(walk, pc);
    }
    if (in_call && pfl_rule_is_plain(walk->rule))
        walk->unwinder->recent_rules[recent_index(pc)] =
            (struct pfl_recent_rule){pc, walk->space->version, walk->rule};
    return true;
}

/* A system call can be the last instruction of its function, which leaves the pc outside it. */
static void back_into_system_call(struct pfl_walker *walk)
{
    struct pfl_frame *frame = &walk->frame;
    const struct pfl_image *image = frame->site.binary->image;
    uint64_t *pc = &frame->registers.values[frame->arch->pc];
    uint64_t address;
    if (!image || !frame->arch->system_call_before ||
        !pfl_image_address(image, frame->site.offset, &address))
        return;
    unsigned length = frame->arch->system_call_before(pfl_image_code(image, address));
    struct pfl_fde fde;
    if (length && pfl_frames_find(&frame->site.binary->frames, address - length, &fde) &&
        locate(walk, *pc - length))
        *pc -= length;
}

/* Works out the registers that the sample or a step by frame pointer has left unknown. */
static void recover_registers(struct pfl_walker *walk)
{
    struct pfl_frame *frame = &walk->frame;
    const struct pfl_arch *arch = frame->arch;
    uint64_t fp;
    bool has_fp = pfl_registers_get(&frame->registers, arch->fp, &fp);
    if (!has_fp && walk->rule.kind == PFL_RULE_FROM_FP)
        pfl_frame_pointer_search(walk);
    if (has_fp && frame->has_vague_sp && walk->rule.kind == PFL_RULE_FROM_SP &&
        walk->rule.fp_offset)
        frame->registers.values[arch->sp] =
            fp - (uint64_t)walk->rule.fp_offset - walk->rule.cfa_offset;
    frame->has_vague_sp = false;
}

static inline enum pfl_step take_step(struct pfl_walker *walk)
{
    switch (walk->rule.kind) {
    case PFL_RULE_FROM_SP:
    case PFL_RULE_FROM_FP:
        if (PFL_UNLIKELY(walk->frame.has_vague_sp ||
                         !(walk->frame.registers.known >> walk->frame.arch->fp & 1)))
            recover_registers(walk);
        if (PFL_UNLIKELY(walk->keeps_registers && !walk->rule.from_code)) {
            enum pfl_step step = pfl_step_general(&walk->frame);
            if (step != PFL_STEP_NO_RULE)
                return step;
        }
        return pfl_step_compact(&walk->frame, walk->rule);
    case PFL_RULE_ROOT:
    case PFL_RULE_FIBER_ROOT:
        return PFL_STEP_AT_ROOT;
    case PFL_RULE_NONE:
    case PFL_RULE_NO_CALL:
        return pfl_step_by_frame_pointer(&walk->frame);
    case PFL_RULE_CLONE:
        return pfl_step_after_clone(&walk->frame);
    case PFL_RULE_GO_SWITCH:
        return pfl_go_switch_step(walk);
    case PFL_RULE_GO_MORESTACK:
        return pfl_go_switch_step_from_morestack(walk);
    default:
        return pfl_step_general(&walk->frame);
    }
}

static enum perflet_truncation explain(struct pfl_walker *walk, enum pfl_step step,
                                       const struct pfl_binary *binary)
{
    if (step == PFL_STEP_AT_ROOT)
        return PERFLET_TRUNCATION_NONE;
    if (step == PFL_STEP_NO_MEMORY)
        return walk->frame.memory->failure;

    if (step == PFL_STEP_BAD_RULE) {
        walk->needs_registers = true;
        return PERFLET_TRUNCATION_BAD_UNWIND_TABLE;
    }
    if (step == PFL_STEP_DONE && !walk->chain->status.inference)
        return PERFLET_TRUNCATION_UNKNOWN_CODE;
    return binary->image || binary->kind == PFL_BINARY_MEMORY ? PERFLET_TRUNCATION_NO_UNWIND_TABLE
                                                              : PERFLET_TRUNCATION_NO_BINARY;
}

static inline enum pfl_inference inference_of(struct pfl_rule rule)
{
    if (rule.is_throwing)
        return PFL_INFERENCE_THROW;
    if (rule.from_code)
        return PFL_INFERENCE_MACHINE_CODE;
    return rule.kind == PFL_RULE_NONE ? PFL_INFERENCE_FRAME_POINTER : PFL_INFERENCE_NONE;
}

/* A caller lies at a higher address, unless an unwind table leads to another stack. */
static inline bool check_direction(struct pfl_walker *walk, const struct pfl_callee *callee)
{
    uint64_t sp = walk->frame.registers.values[walk->frame.arch->sp];
    if (sp > callee->sp || (sp == callee->sp && callee->interrupted))
        return true;
    bool may_switch = callee->rule.kind != PFL_RULE_FROM_SP && !inference_of(callee->rule);
    return callee->rule.kind == PFL_RULE_SIGNAL ||
           (may_switch && sp < callee->sp && walk->descents++ < MOST_DESCENTS);
}

/* Lets the guide take the step. If it leaves that to the unwinder, this settles the rule. */
static enum pfl_step ask_guide(struct pfl_walker *walk)
{
    enum pfl_step step = walk->guide->visit(walk->guide, walk);
    if (step != PFL_STEP_NO_RULE)
        walk->rule = (struct pfl_rule){.kind = PFL_RULE_GENERAL};
    else if (walk->rule.kind == PFL_RULE_NONE && walk->frame.site.binary->kind == PFL_BINARY_MEMORY)
        walk->rule = rule_of_jit_code(walk, walk->frame.registers.values[walk->frame.arch->pc]);
    return step;
}

/*
 * Moves to the caller and appends it. If there is none, it says why in `end`. `step` is
 * PFL_STEP_NO_RULE, or else the guide has left `callee` with that result.
 */
static inline bool add_caller(struct pfl_walker *walk, struct pfl_callee callee, enum pfl_step step,
                              enum perflet_truncation *end)
{
    struct pfl_frame *frame = &walk->frame;
    struct pfl_chain *chain = walk->chain;
    uint64_t *pc = &frame->registers.values[frame->arch->pc];
    callee.rule = walk->rule;
    if (step == PFL_STEP_NO_RULE)
        step = take_step(walk);
    callee.site = frame->site; /* a step may add a frame of its own */
    if (PFL_UNLIKELY(inference_of(callee.rule)))
        pfl_chain_infer_from(chain, chain->count, inference_of(callee.rule));
    if (PFL_UNLIKELY(callee.rule.is_throwing))
        frame->registers.known &= ~pfl_register_bit(frame->arch->fp);
    pfl_live_stack_note_step(&walk->unwinder->live, chain, callee.site);
    uint64_t as_stored = *pc;
    if (frame->arch->link)
        *pc = bare_address(walk, *pc);
    frame->interrupted = callee.rule.kind == PFL_RULE_SIGNAL;

    bool has_moved = step == PFL_STEP_DONE && check_direction(walk, &callee);
    bool is_in_code = has_moved && locate(walk, *pc);
    bool needs_check = chain->status.inference || walk->rule.kind == PFL_RULE_NO_CALL;
    if (PFL_UNLIKELY(
            !is_in_code ||
            (needs_check && !pfl_live_stack_accepts(&walk->unwinder->live, &walk->unwinder->calls,
                                                    frame, walk->rule, &callee)))) {
        bool is_entry = has_moved && pfl_fiber_is_entry(walk, &callee);
        if (is_entry)
            pfl_chain_infer_from(chain, chain->count - 1, PFL_INFERENCE_FIBER_ROOT);
        *end = is_entry ? PERFLET_TRUNCATION_NONE : explain(walk, step, callee.site.binary);
        return false;
    }

    if (PFL_UNLIKELY(frame->interrupted || pfl_rule_is_uncalled(walk->rule)))
        chain->entries[chain->count++] = (uint64_t)PERF_CONTEXT_USER;
    chain->entries[chain->count++] = *pc;
    if (frame->return_slot)
        pfl_memory_note_return(frame->memory, frame->return_slot, as_stored);
    return true;
}

/*
 * The fast path. It does what add_caller() would, in local variables, while frames are exact,
 * inside the copy, and have a plain rule in the cache of recent return addresses.
 */
static void add_usual_callers(struct pfl_walker *walk)
{
    struct pfl_frame *frame = &walk->frame;
    const struct pfl_arch *arch = frame->arch;
    struct pfl_rule rule = walk->rule;
    uint64_t *values = frame->registers.values;
    if (!pfl_walker_may_hurry(walk) || walk->chain->status.inference)
        return;

    const struct pfl_stack_bytes copy = frame->memory->copy;
    const unsigned word_size = arch->word_size;
    const uint64_t version = walk->space->version;
    uint64_t sp = values[arch->sp];
    uint64_t fp = values[arch->fp];
    uint64_t *entries = walk->chain->entries;
    struct pfl_memory *memory = frame->memory;
    const struct pfl_recent_rule *recent_rules = walk->unwinder->recent_rules;
    size_t count = walk->chain->count;
    size_t return_count = memory->return_count;
    for (size_t end = PFL_MIN(count + USUAL_DEPTH, PFL_CHAIN_LONGEST - 3); count < end; count++) {
        uint64_t cfa = (rule.kind == PFL_RULE_FROM_SP ? sp : fp) + rule.cfa_offset;
        uint64_t slot = cfa + (uint64_t)rule.return_offset;
        uint64_t pc;
        if (cfa <= sp || !pfl_stack_bytes_read(&copy, slot, word_size, &pc))
            break;
        const struct pfl_recent_rule *recent = &recent_rules[recent_index(pc)];
        if (recent->pc != pc || recent->version != version ||
            (rule.fp_offset &&
             !pfl_stack_bytes_read(&copy, cfa + (uint64_t)rule.fp_offset, word_size, &fp)))
            break;
        entries[count] = pc;
        memory->returns[return_count++ % PFL_REMEMBERED_RETURNS] =
            (struct pfl_return_slot){slot, pc};
        sp = cfa;
        rule = recent->rule;
    }
    if (count == walk->chain->count)
        return;
    walk->chain->count = count;
    memory->return_count = return_count;
    values[arch->sp] = sp;
    values[arch->fp] = fp;
    values[arch->pc] = entries[count - 1];
    pfl_frame_keep_compact_registers(frame);
    locate(walk, values[arch->pc]);
}

/*
 * If the next return address is the first that the kernel read beyond the copy, offers the rest of
 * the kernel's chain. Returns true if that completes the stack.
 */
static bool join_kernel_chain(struct pfl_walker *walk)
{
    const struct pfl_frame *frame = &walk->frame;
    const struct pfl_arch *arch = frame->arch;
    struct pfl_rule rule = walk->rule.kind == PFL_RULE_NONE ? pfl_rule_framed(arch) : walk->rule;
    uint64_t base;
    uint64_t word;
    if ((rule.kind != PFL_RULE_FROM_SP && rule.kind != PFL_RULE_FROM_FP) || !rule.return_offset ||
        !pfl_registers_get(&frame->registers, rule.kind == PFL_RULE_FROM_SP ? arch->sp : arch->fp,
                           &base))
        return false;
    uint64_t slot = base + rule.cfa_offset + (uint64_t)rule.return_offset;
    if (pfl_memory_read_copy(frame->memory, slot, &word))
        return false;
    size_t index = pfl_walker_kernel_index(walk, slot);
    if (!index)
        return false;

    struct pfl_chain_joint joint = {
        walk->chain->count, inference_of(walk->rule),
        pfl_kernel_chain_check(&walk->unwinder->links, walk->by_kernel, index, walk->space)};
    if (joint.frames.skips_callers && !joint.frames.end)
        pfl_kernel_frames_restore_callers(&joint.frames, &walk->unwinder->links,
                                          &walk->unwinder->calls, walk->space);
    walk->by_kernel.nr = 0;
    return pfl_live_stack_join(&walk->unwinder->live, joint);
}

/* Appends the callers of the current frame, and returns why they end. */
static enum perflet_truncation add_callers(struct pfl_walker *walk)
{
    enum perflet_truncation end;
    struct pfl_frame before_guess;
    bool is_retry = false;
    while (walk->chain->count + 3 <= PFL_CHAIN_LONGEST) {
        add_usual_callers(walk);
        pfl_walker_add_recursion(walk);
        if (PFL_UNLIKELY(walk->rule.kind == PFL_RULE_GO_SWITCH ||
                         walk->rule.kind == PFL_RULE_GO_MORESTACK))
            pfl_go_switch_simplify(walk);
        if (walk->by_kernel.nr > 1 && !walk->guide && join_kernel_chain(walk))
            return PERFLET_TRUNCATION_NONE;

        const struct pfl_frame *frame = &walk->frame;
        struct pfl_callee callee = {frame->site, walk->rule,
                                    frame->registers.values[frame->arch->sp], frame->interrupted};
        enum pfl_step step = walk->guide && !is_retry ? ask_guide(walk) : PFL_STEP_NO_RULE;
        is_retry = false;
        bool is_guess = walk->rule.from_code && walk->rule.kind == PFL_RULE_FROM_SP;
        if (PFL_UNLIKELY(is_guess))
            before_guess = walk->frame;
        if (add_caller(walk, callee, step, &end))
            continue;
        if (!is_guess || end != PERFLET_TRUNCATION_NO_UNWIND_TABLE)
            return end;

        /* The rule was wrong, as when an interpreter leaves by a jump. Try the frame pointer. */
        walk->frame = before_guess;
        walk->rule = (struct pfl_rule){.kind = PFL_RULE_NONE};
        is_retry = true;
    }
    return PERFLET_TRUNCATION_TOO_DEEP;
}

static enum perflet_truncation walk_from_sample(struct pfl_walker *walk,
                                                const struct pfl_walk_start *start)
{
    struct pfl_frame *frame = &walk->frame;
    struct pfl_chain *chain = walk->chain;
    const struct pfl_arch *arch = frame->arch;
    const struct perflet_sample *sample = &walk->record->sample;
    uint64_t *values = frame->registers.values;
    bool has_registers = load_registers(frame, &sample->regs_user);
    pfl_live_stack_begin(&walk->unwinder->live,
                         (struct pfl_stack_bytes){values[arch->sp], sample->stack_user.size,
                                                  sample->stack_user.data},
                         arch->word_size, walk->unwinder->is_live ? (pid_t)walk->record->tid : 0);
    if (!has_registers)
        return PERFLET_TRUNCATION_NOT_RECORDED;
    if (!arch->has_frame_records ||
        !pfl_registers_get(&frame->registers, arch->fp, &walk->sampled_fp))
        walk->by_kernel.nr = 0;

    values[arch->pc] = start->pc ? start->pc : values[arch->pc];
    values[arch->sp] += start->sp_offset;
    if (start->has_lost_fp)
        frame->registers.known &= ~pfl_register_bit(arch->fp);
    frame->interrupted = !start->is_return_address;
    if (walk->space->guide)
        walk->space->guide->begin(walk->space->guide, walk);
    bool is_mapped = locate(walk, values[arch->pc]);
    if (is_mapped && walk->rule.kind == PFL_RULE_NONE)
        back_into_system_call(walk);
    chain->entries[chain->count++] = (uint64_t)PERF_CONTEXT_USER;
    chain->entries[chain->count++] = values[arch->pc];
    if (start->inference)
        pfl_chain_infer_from(chain, chain->count, start->inference);
    return is_mapped ? add_callers(walk) : PERFLET_TRUNCATION_UNKNOWN_CODE;
}

void pfl_walk(struct pfl_unwinder *unwinder, const struct perflet_record *record,
              struct perflet_callchain by_kernel, const struct pfl_space *space,
              const struct pfl_walk_start *start)
{
    struct pfl_chain *chain = &unwinder->chain;
    size_t first = chain->count;
    for (bool keeps_registers = false;; keeps_registers = true) {
        struct pfl_walker walk = {
            .unwinder = unwinder,
            .record = record,
            .chain = chain,
            .space = space,
            .frame = {.arch = unwinder->by_abi[record->sample.regs_user.abi],
                      .memory = &unwinder->live.memory},
            .by_kernel = by_kernel,
            .keeps_registers = keeps_registers,
        };
        enum perflet_truncation end = walk_from_sample(&walk, start);
        if (keeps_registers || !walk.needs_registers) {
            chain->stack_used =
                walk.frame.registers.values[walk.frame.arch->sp] - walk.frame.memory->copy.start;
            pfl_live_stack_finish(&unwinder->live, chain, end, space->version);
            return;
        }
        pfl_chain_cut(chain, first, PERFLET_TRUNCATION_NONE);
    }
}
