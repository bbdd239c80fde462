#include "unwind/walk.h"

#include "unwind/kernel_chain.h"
#include "unwind/prologue.h"
#include "unwind/step.h"

enum {
    WIDEST_ADDRESS = 48, /* bits; a signature takes those above the kernel's choice */
    NARROWEST_ADDRESS = 36,
};

struct walk {
    struct pfl_unwinder *unwinder;
    const struct perflet_record *record;
    struct pfl_chain *chain;
    const struct pfl_space *space;
    const struct pfl_mapping *mapping; /* of the current frame, and likely of its caller */
    struct pfl_frame frame;
    struct pfl_rule rule;  /* of the current frame */
    size_t live_from;      /* the first entry that rests on the live thread, or 0 */
    struct pfl_site edge;  /* the frame before that one */
    uint64_t callees;      /* a hash of the calls below that frame */
    bool has_same_callees; /* the live thread was still in them */
    bool keep_registers;   /* take no compact steps, which forget most of them */
    bool needs_registers;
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
static uint64_t bare_address(const struct walk *walk, uint64_t pc)
{
    if (!walk->frame.arch->signs_returns)
        return pc & ~UINT64_C(1);
    for (int bits = WIDEST_ADDRESS; bits >= NARROWEST_ADDRESS; bits--)
        if (pfl_space_find(walk->space, (pc & ((UINT64_C(1) << bits) - 1)) - 1))
            return pc & ((UINT64_C(1) << bits) - 1);
    return pc;
}

/* A guess from a few instructions counts only if it finds an address in code. */
static struct pfl_rule rule_of_jit_code(const struct walk *walk, uint64_t pc)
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

/* Finds the binary and the rule of the frame at `pc`. False if it is not mapped. */
static inline bool locate(struct walk *walk, uint64_t pc)
{
    bool in_call = !walk->frame.interrupted;
    uint64_t address = pc - in_call;
    if (!walk->mapping || address < walk->mapping->start || address >= walk->mapping->end)
        walk->mapping = pfl_space_find(walk->space, address);
    if (!walk->mapping)
        return false;
    struct pfl_site *site = &walk->frame.site;
    *site = (struct pfl_site){walk->mapping->binary, address - walk->mapping->bias};
    walk->rule = pfl_rules_get(&walk->unwinder->rules, site->binary, site->offset, in_call);
    if (PFL_UNLIKELY(walk->rule.kind == PFL_RULE_NONE && site->binary->jit &&
                     walk->unwinder->is_live))
        walk->rule = rule_of_jit_code(walk, pc);
    return true;
}

/* A system call can be the last instruction of its function, which leaves the pc outside it. */
static void back_into_system_call(struct walk *walk)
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

/*
 * Of a blocked thread only sp and pc are known. Its frame pointer leads to just below the first
 * return address, past what the prologue took, whose call can lead to the function.
 */
static void recover_frame_pointer(struct walk *walk)
{
    struct pfl_frame *frame = &walk->frame;
    const struct pfl_binary *binary = frame->site.binary;
    uint64_t address;
    struct pfl_fde fde;
    if (!pfl_image_address(binary->image, frame->site.offset, &address) ||
        !pfl_frames_find(&binary->frames, address, &fde))
        return;
    uint64_t first = frame->registers.values[frame->arch->sp] +
                     pfl_prologue_depth(binary->image, fde.start, fde.end) +
                     pfl_rule_frameless(frame->arch, 0).cfa_offset;

    uint64_t caller;
    for (uint64_t cfa = first;
         pfl_memory_peek(frame->memory, cfa + (uint64_t)walk->rule.return_offset, &caller);
         cfa += frame->arch->word_size) {
        const struct pfl_mapping *mapping = pfl_space_find(walk->space, caller - 1);
        if (mapping &&
            pfl_calls_check(&walk->unwinder->calls,
                            (struct pfl_site){mapping->binary, caller - 1 - mapping->bias},
                            frame->site) >= (cfa == first ? PFL_CALL_POSSIBLE : PFL_CALL_PROVEN)) {
            pfl_registers_set(&frame->registers, frame->arch->fp, cfa - walk->rule.cfa_offset);
            pfl_chain_infer_from(walk->chain, walk->chain->count, PFL_INFERENCE_MACHINE_CODE);
            return;
        }
    }
}

/* For the rare frames whose compact rule needs a register that has to be worked out first. */
static void mend_registers(struct walk *walk)
{
    struct pfl_frame *frame = &walk->frame;
    const struct pfl_arch *arch = frame->arch;
    uint64_t fp;
    bool has_fp = pfl_registers_get(&frame->registers, arch->fp, &fp);
    if (!has_fp && walk->rule.kind == PFL_RULE_FROM_FP)
        recover_frame_pointer(walk);
    if (has_fp && frame->has_vague_sp && walk->rule.kind == PFL_RULE_FROM_SP &&
        walk->rule.fp_offset)
        frame->registers.values[arch->sp] =
            fp - (uint64_t)walk->rule.fp_offset - walk->rule.cfa_offset;
    frame->has_vague_sp = false;
}

static inline enum pfl_step take_step(struct walk *walk)
{
    switch (walk->rule.kind) {
    case PFL_RULE_FROM_SP:
    case PFL_RULE_FROM_FP:
        if (PFL_UNLIKELY(walk->frame.has_vague_sp ||
                         !(walk->frame.registers.known >> walk->frame.arch->fp & 1)))
            mend_registers(walk);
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

static enum perflet_truncation explain(struct walk *walk, enum pfl_step step,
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
static bool is_credible(struct walk *walk, struct pfl_site callee)
{
    struct pfl_memory *memory = walk->frame.memory;
    /* Go makes up the calls of its roots and of its preemption. */
    if (walk->frame.interrupted || is_uncalled(walk->rule) || walk->frame.site.binary->go.count)
        return !memory->needs_proof;

    /* Under a large frame the anchors lie so deep that they outlast its return, and show little. */
    bool is_unanchored = walk->chain->count == walk->live_from &&
                         pfl_memory_is_in_large_frame(memory, walk->frame.return_slot);
    enum pfl_verdict verdict = (is_unanchored ? pfl_calls_check_strictly : pfl_calls_check)(
        &walk->unwinder->calls, walk->frame.site, callee);
    bool credible = verdict >= (memory->needs_proof ? PFL_CALL_PROVEN : PFL_CALL_POSSIBLE);
    memory->needs_proof = false;
    return credible;
}

static inline void note_inference(struct walk *walk)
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
static inline bool add_caller(struct walk *walk, enum perflet_truncation *end)
{
    struct pfl_frame *frame = &walk->frame;
    struct pfl_chain *chain = walk->chain;
    const uint64_t *sp = &frame->registers.values[frame->arch->sp];
    uint64_t *pc = &frame->registers.values[frame->arch->pc];
    struct pfl_site callee = frame->site;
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

/* Appends the callers of the current frame, and returns why they end. */
static enum perflet_truncation climb(struct walk *walk)
{
    enum perflet_truncation end;
    struct pfl_frame before_guess;
    while (walk->chain->count + 2 <= PFL_CHAIN_LONGEST) {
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

static enum perflet_truncation walk_from_sample(struct walk *walk,
                                                const struct perflet_record *record)
{
    struct pfl_frame *frame = &walk->frame;
    const struct pfl_arch *arch = frame->arch;
    const struct perflet_sample *sample = &record->sample;
    if (!load_registers(frame, &sample->regs_user))
        return PERFLET_TRUNCATION_NOT_RECORDED;
    struct pfl_span window = {frame->registers.values[arch->sp], sample->stack_user.size,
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

/* Names the function in which the window ended, and where in which thread's stack that was. */
static uint64_t place_of_edge(const struct walk *walk, uint32_t tid)
{
    /* What was believed before a direct call was seen is not held against what comes after. */
    uint64_t function = pfl_site_function(walk->edge);
    uint64_t place[] = {tid, walk->space->version, function, walk->frame.memory->first_outside,
                        pfl_map_get(&walk->unwinder->calls.called_directly, function)};
    return pfl_hash_bytes(place, sizeof place);
}

static bool replace_live_part(struct walk *walk, struct perflet_callchain tail)
{
    if (!tail.nr || tail.nr > PFL_CHAIN_LONGEST - walk->live_from)
        return false;
    memcpy(walk->chain->entries + walk->live_from, tail.ips, (size_t)tail.nr * sizeof *tail.ips);
    pfl_chain_cut(walk->chain, walk->live_from + (size_t)tail.nr, PERFLET_TRUNCATION_NONE);
    return true;
}

/* Live memory counts only if it leads to a root: what ends elsewhere may be stale. */
static void settle_live_part(struct walk *walk, enum perflet_truncation end, uint32_t tid)
{
    struct pfl_chain *chain = walk->chain;
    struct pfl_history *history = &walk->unwinder->history;
    uint64_t place = place_of_edge(walk, tid);
    uint64_t with_callees = place + walk->callees;
    struct perflet_callchain tail = {chain->count - walk->live_from,
                                     chain->entries + walk->live_from};

    if (end != PERFLET_TRUNCATION_NONE && end != PERFLET_TRUNCATION_TOO_DEEP) {
        bool unread =
            end == PERFLET_TRUNCATION_STACK_GONE || end == PERFLET_TRUNCATION_STACK_DENIED;
        if (!replace_live_part(walk, pfl_history_agreed(history, place)) &&
            !replace_live_part(walk, pfl_history_agreed(history, with_callees)))
            pfl_chain_cut(chain, walk->live_from, unread ? end : PERFLET_TRUNCATION_STACK_CHANGED);
        return;
    }
    pfl_chain_cut(chain, chain->count, end);
    if (end != PERFLET_TRUNCATION_NONE)
        return;

    bool is_restless = pfl_history_note(history, place, tail);
    if (walk->has_same_callees)
        pfl_history_note(history, with_callees, tail);
    else if (is_restless)
        replace_live_part(walk, pfl_history_latest(history, with_callees));
    if (is_restless && chain->status.inference == PFL_INFERENCE_LIVE_STACK)
        chain->status.inference = PFL_INFERENCE_RESTLESS_STACK;
}

void pfl_walk(struct pfl_unwinder *unwinder, const struct perflet_record *record,
              struct perflet_callchain by_kernel, const struct pfl_space *space)
{
    struct pfl_chain *chain = &unwinder->chain;
    size_t first = chain->count;
    struct walk walk = {.unwinder = unwinder, .record = record, .chain = chain, .space = space};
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

    chain->is_from_window = !walk.live_from && !space->jit;

    /* The kernel's chain is from the very moment of the sample, but may skip callers. */
    size_t known = walk.live_from ? walk.live_from : chain->count;
    if (walk.live_from && pfl_kernel_chain_continue(unwinder, known, by_kernel, space, true)) {
        chain->stack_used = 0;
        return;
    }
    if (walk.live_from)
        settle_live_part(&walk, end, record->tid);
    else
        pfl_chain_cut(chain, chain->count, end);
    if (chain->status.truncation && chain->count > first + 1)
        pfl_kernel_chain_continue(unwinder, chain->count, by_kernel, space, false);
}
