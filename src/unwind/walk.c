#include "unwind/walk.h"

#include "unwind/kernel_chain.h"
#include "unwind/walker.h"

enum {
    WIDEST_ADDRESS = 48, /* bits; a signature takes those above the kernel's choice */
    NARROWEST_ADDRESS = 36,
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

/* A guess from a few instructions counts only if it finds an address in code. */
static struct pfl_rule rule_of_jit_code(const struct pfl_walker *walk, uint64_t pc)
{
    const struct pfl_frame *frame = &walk->frame;
    struct pfl_rule rule = pfl_jit_rules_get(&walk->unwinder->jit_rules, frame->arch, walk->record,
                                             pc, !frame->interrupted);
    uint64_t slot =
        frame->registers.values[frame->arch->sp] + rule.cfa_offset + (uint64_t)rule.return_offset;
    uint64_t caller;
    if (rule.kind != PFL_RULE_NONE && pfl_memory_peek(frame->memory, slot, &caller) &&
        !pfl_space_find(walk->space, caller))
        rule.kind = PFL_RULE_NONE;
    rule.from_code &= rule.kind != PFL_RULE_NONE;
    return rule;
}

static inline struct pfl_recent_rule *recent_rule(const struct pfl_walker *walk, uint64_t pc)
{
    return &walk->unwinder->recent_rules[(pc ^ pc >> 13) % PFL_COUNT(walk->unwinder->recent_rules)];
}

static inline bool is_plain(struct pfl_rule rule)
{
    return (rule.kind == PFL_RULE_FROM_SP || rule.kind == PFL_RULE_FROM_FP) && !rule.from_code &&
           rule.return_offset;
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
    walk->rule = pfl_rules_get(&walk->unwinder->rules, site->binary, site->offset, in_call);
    if (PFL_UNLIKELY(walk->rule.kind == PFL_RULE_NONE && site->binary->kind == PFL_BINARY_MEMORY)) {
        walk->has_met_jit = true;
        if (walk->unwinder->is_live)
            walk->rule = rule_of_jit_code(walk, pc);
    }
    if (in_call && is_plain(walk->rule))
        *recent_rule(walk, pc) = (struct pfl_recent_rule){pc, walk->space->version, walk->rule};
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

static inline enum pfl_step take_step(struct pfl_walker *walk)
{
    switch (walk->rule.kind) {
    case PFL_RULE_FROM_SP:
    case PFL_RULE_FROM_FP:
        if (PFL_UNLIKELY(walk->frame.has_vague_sp ||
                         !(walk->frame.registers.known >> walk->frame.arch->fp & 1)))
            pfl_walker_mend_registers(walk);
        if (PFL_UNLIKELY(walk->keep_registers && !walk->rule.from_code)) {
            enum pfl_step step = pfl_step_general(&walk->frame);
            if (step != PFL_STEP_NO_RULE)
                return step;
        }
        return pfl_step_compact(&walk->frame, walk->rule);
    case PFL_RULE_ROOT:
        return PFL_STEP_AT_ROOT;
    case PFL_RULE_NONE:
        return pfl_step_by_frame_pointer(&walk->frame);
    case PFL_RULE_CLONE:
        return pfl_step_after_clone(&walk->frame);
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

/* Whether a function returns to the frame's first instruction, which no call precedes. */
static inline bool is_uncalled(struct pfl_rule rule)
{
    return rule.kind == PFL_RULE_SIGNAL || (rule.kind == PFL_RULE_ROOT && rule.cfa_offset);
}

/* Whether the machine code agrees that the current, inferred frame called `callee`. */
static bool is_credible(struct pfl_walker *walk, struct pfl_code_site callee)
{
    struct pfl_memory *memory = walk->frame.memory;
    /* Go makes up the calls of its roots and of its preemption. */
    if (walk->frame.interrupted || is_uncalled(walk->rule) || walk->frame.site.binary->go.count)
        return !memory->needs_proof;

    /* Under a large frame the anchors lie so deep that they outlast its return, and show little. */
    bool is_unanchored = walk->chain->count == walk->live_from &&
                         pfl_memory_is_in_large_frame(memory, walk->frame.return_slot);
    enum pfl_call_verdict verdict = (is_unanchored ? pfl_calls_check_strictly : pfl_calls_check)(
        &walk->unwinder->calls, walk->frame.site, callee);
    bool credible = verdict >= (memory->needs_proof ? PFL_CALL_PROVEN : PFL_CALL_POSSIBLE);
    memory->needs_proof = false;
    return credible;
}

static inline void note_inference(struct pfl_walker *walk)
{
    if (PFL_UNLIKELY(walk->rule.from_code))
        pfl_chain_infer_from(walk->chain, walk->chain->count, PFL_INFERENCE_MACHINE_CODE);
    if (PFL_UNLIKELY(walk->rule.kind == PFL_RULE_NONE))
        pfl_chain_infer_from(walk->chain, walk->chain->count, PFL_INFERENCE_FRAME_POINTER);
    if (PFL_UNLIKELY(walk->frame.memory->first_outside && !walk->live_from)) {
        walk->live_from = walk->chain->count;
        walk->edge = walk->frame.site;
        walk->callees = pfl_memory_hash_anchors(walk->frame.memory);
        walk->has_same_callees = !walk->frame.memory->needs_proof;
        pfl_chain_infer_from(walk->chain, walk->chain->count, PFL_INFERENCE_LIVE_STACK);
    }
}

/* Moves to the caller and appends it. If there is none, it says why in `end`. */
static inline bool add_caller(struct pfl_walker *walk, enum perflet_truncation *end)
{
    struct pfl_frame *frame = &walk->frame;
    struct pfl_chain *chain = walk->chain;
    const uint64_t *sp = &frame->registers.values[frame->arch->sp];
    uint64_t *pc = &frame->registers.values[frame->arch->pc];
    struct pfl_code_site callee = frame->site;
    uint64_t callee_sp = *sp;
    bool was_interrupted = frame->interrupted;
    bool is_signal = walk->rule.kind == PFL_RULE_SIGNAL;

    enum pfl_step step = take_step(walk);
    note_inference(walk);
    uint64_t as_stored = *pc;
    if (frame->arch->link)
        *pc = bare_address(walk, *pc);

    /* Callers lie further up, but a handler may have a stack of its own. */
    frame->interrupted = is_signal;
    bool rises = *sp > callee_sp || is_signal || (was_interrupted && *sp == callee_sp);
    if (PFL_UNLIKELY(step != PFL_STEP_DONE || !rises || !locate(walk, *pc) ||
                     (chain->status.inference && !is_credible(walk, callee)))) {
        *end = explain(walk, step, callee.binary);
        return false;
    }

    if (PFL_UNLIKELY(is_signal || is_uncalled(walk->rule)))
        chain->entries[chain->count++] = (uint64_t)PERF_CONTEXT_USER;
    chain->entries[chain->count++] = *pc;
    if (frame->return_slot)
        pfl_memory_anchor(frame->memory, frame->return_slot, as_stored);
    return true;
}

/*
 * Does what add_caller() would, with everything in registers, for as long as the frames are of the
 * usual kind: exact, inside the window, with a plain rule, and seen lately.
 */
static void add_usual_callers(struct pfl_walker *walk)
{
    struct pfl_frame *frame = &walk->frame;
    const struct pfl_arch *arch = frame->arch;
    struct pfl_rule rule = walk->rule;
    uint64_t *values = frame->registers.values;
    uint64_t fp;
    if (!is_plain(rule) || frame->interrupted || frame->has_vague_sp ||
        walk->chain->status.inference || walk->keep_registers ||
        !pfl_registers_get(&frame->registers, arch->fp, &fp))
        return;

    const struct pfl_stack_bytes window = frame->memory->window;
    const unsigned word_size = arch->word_size;
    const uint64_t version = walk->space->version;
    uint64_t sp = values[arch->sp];
    size_t count = walk->chain->count;
    for (; count + 2 < PFL_CHAIN_LONGEST; count++) {
        uint64_t cfa = (rule.kind == PFL_RULE_FROM_SP ? sp : fp) + rule.cfa_offset;
        uint64_t slot = cfa + (uint64_t)rule.return_offset;
        uint64_t pc;
        if (cfa <= sp || !pfl_stack_bytes_read(&window, slot, word_size, &pc))
            break;
        const struct pfl_recent_rule *recent = recent_rule(walk, pc);
        if (recent->pc != pc || recent->version != version ||
            (rule.fp_offset &&
             !pfl_stack_bytes_read(&window, cfa + (uint64_t)rule.fp_offset, word_size, &fp)))
            break;
        walk->chain->entries[count] = pc;
        pfl_memory_anchor(frame->memory, slot, pc);
        sp = cfa;
        rule = recent->rule;
    }
    if (count == walk->chain->count)
        return;
    walk->chain->count = count;
    values[arch->sp] = sp;
    values[arch->fp] = fp;
    values[arch->pc] = walk->chain->entries[count - 1];
    frame->registers.known &=
        pfl_register_bit(arch->sp) | pfl_register_bit(arch->fp) | pfl_register_bit(arch->pc);
    locate(walk, values[arch->pc]);
}

/* Appends the callers of the current frame, and returns why they end. */
static enum perflet_truncation climb(struct pfl_walker *walk)
{
    enum perflet_truncation end;
    struct pfl_frame before_guess;
    while (walk->chain->count + 2 <= PFL_CHAIN_LONGEST) {
        add_usual_callers(walk);
        bool is_guess = walk->rule.from_code && walk->rule.kind == PFL_RULE_FROM_SP;
        if (PFL_UNLIKELY(is_guess))
            before_guess = walk->frame;
        if (add_caller(walk, &end))
            continue;
        if (!is_guess || end != PERFLET_TRUNCATION_NO_UNWIND_TABLE)
            return end;

        /* The instructions misled, as when a virtual machine's code leaves by a jump. */
        walk->frame = before_guess;
        walk->rule = (struct pfl_rule){.kind = PFL_RULE_NONE};
    }
    return PERFLET_TRUNCATION_TOO_DEEP;
}

static enum perflet_truncation walk_from_sample(struct pfl_walker *walk,
                                                const struct perflet_record *record)
{
    struct pfl_frame *frame = &walk->frame;
    const struct pfl_arch *arch = frame->arch;
    const struct perflet_sample *sample = &record->sample;
    if (!load_registers(frame, &sample->regs_user))
        return PERFLET_TRUNCATION_NOT_RECORDED;
    struct pfl_stack_bytes window = {frame->registers.values[arch->sp], sample->stack_user.size,
                                     sample->stack_user.data};
    pfl_memory_reset(frame->memory, window, arch->word_size,
                     walk->unwinder->is_live ? (pid_t)record->tid : 0);

    frame->interrupted = true;
    frame->has_vague_sp = false;
    bool is_mapped = locate(walk, frame->registers.values[arch->pc]);
    if (is_mapped && walk->rule.kind == PFL_RULE_NONE)
        back_into_system_call(walk);
    walk->chain->entries[walk->chain->count++] = (uint64_t)PERF_CONTEXT_USER;
    walk->chain->entries[walk->chain->count++] = frame->registers.values[arch->pc];
    return is_mapped ? climb(walk) : PERFLET_TRUNCATION_UNKNOWN_CODE;
}

void pfl_walk(struct pfl_unwinder *unwinder, const struct perflet_record *record,
              struct perflet_callchain by_kernel, const struct pfl_space *space)
{
    struct pfl_chain *chain = &unwinder->chain;
    size_t first = chain->count;
    struct pfl_walker walk = {
        .unwinder = unwinder, .record = record, .chain = chain, .space = space};
    walk.frame.arch = unwinder->by_abi[record->sample.regs_user.abi];
    walk.frame.memory = &unwinder->memory;

    enum perflet_truncation end = walk_from_sample(&walk, record);
    if (walk.needs_registers) {
        pfl_chain_cut(chain, first, PERFLET_TRUNCATION_NONE);
        walk.keep_registers = true;
        walk.live_from = 0;
        end = walk_from_sample(&walk, record);
    }

    chain->stack_used = walk.live_from ? UINT64_MAX
                                       : walk.frame.registers.values[walk.frame.arch->sp] -
                                             unwinder->memory.window.start;

    chain->is_from_window = !walk.live_from && !walk.has_met_jit;

    /* The kernel's chain is from the very moment of the sample, but may skip callers. */
    size_t known = walk.live_from ? walk.live_from : chain->count;
    if (walk.live_from && pfl_kernel_chain_continue(unwinder, known, by_kernel, space, true)) {
        chain->stack_used = 0;
        return;
    }
    if (walk.live_from)
        pfl_walker_settle_live_part(&walk, end, record->tid);
    else
        pfl_chain_cut(chain, chain->count, end);
    bool has_no_record =
        end == PERFLET_TRUNCATION_NO_UNWIND_TABLE && walk.rule.kind == PFL_RULE_GENERAL;
    if (chain->status.truncation && chain->count > first + 1 && !has_no_record)
        pfl_kernel_chain_continue(unwinder, chain->count, by_kernel, space, false);
}
