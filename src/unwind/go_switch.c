#include "unwind/go_switch.h"

enum {
    WORD = 8,
    LARGEST_CALLER_FRAME = 2048,
};

/* A place in a Go function. */
struct go_site {
    struct pfl_code_site site;
    const char *name; /* "" if the address is not in Go code */
    int64_t depth;    /* the size of its frame there, without the return address */
};

static struct go_site go_site_at(const struct pfl_walker *walk, uint64_t pc)
{
    struct go_site found = {.name = "", .depth = -1};
    struct pfl_go_function function;
    if (!pfl_code_site_at(walk->space, pc, &found.site))
        return found;
    const struct pfl_go_table *table = &found.site.binary->go;
    uint64_t address = pfl_code_site_code(found.site).address;
    if (pfl_go_table_find(table, address, &function)) {
        found.name = function.name;
        found.depth = pfl_go_table_depth(table, &function, address);
    }
    return found;
}

static bool calls_current_function(const struct pfl_walker *walk, struct go_site call)
{
    return *call.name &&
           pfl_calls_check(&walk->unwinder->calls, call.site, walk->frame.site) == PFL_CALL_PROVEN;
}

/* After these calls from newstack, the goroutine is no longer on this thread. */
static bool has_dropped_goroutine(const struct pfl_walker *walk)
{
    static const char *const names[] = {"runtime.gopreempt_m", "runtime.goschedImpl",
                                        "runtime.preemptPark", "runtime.gogo"};
    const struct pfl_chain *chain = walk->chain;
    const char *callee =
        chain->count > 3 ? go_site_at(walk, chain->entries[chain->count - 3]).name : "";
    for (size_t i = 0; i < PFL_COUNT(names); i++)
        if (strcmp(callee, names[i]) == 0)
            return true;
    return false;
}

/* Go's table does not say when a prologue has saved the frame pointer, but its value does. */
static void restore_frame_pointer(struct pfl_frame *frame, uint64_t cfa)
{
    uint64_t *fp = &frame->registers.values[frame->arch->fp];
    if (*fp == cfa - 2 * (uint64_t)WORD)
        pfl_memory_peek(frame->memory, *fp, fp);
}

void pfl_go_switch_simplify(struct pfl_walker *walk)
{
    struct pfl_frame *frame = &walk->frame;
    uint64_t *sp = &frame->registers.values[frame->arch->sp];
    uint64_t pc = frame->registers.values[frame->arch->pc];
    const char *name = go_site_at(walk, pc - !frame->interrupted).name;
    uint64_t fp;
    if (!frame->interrupted)
        restore_frame_pointer(frame, *sp);
    bool has_fp = pfl_registers_get(&frame->registers, frame->arch->fp, &fp) && fp;

    if (walk->rule.kind == PFL_RULE_GO_MORESTACK) {
        if (!has_fp || has_dropped_goroutine(walk))
            walk->rule.kind = PFL_RULE_ROOT;
        return;
    }

    /* The return address, if the function is still on the stack on which it was called. */
    uint64_t cfa = *sp + walk->rule.cfa_offset;
    uint64_t word = 0;
    pfl_memory_peek(frame->memory, cfa - WORD, &word);

    /* A callback runs on top of the goroutine that called C, whose stack may have moved since. */
    if (strcmp(name, "runtime.cgocallback") == 0 &&
        strcmp(go_site_at(walk, word).name, "runtime.systemstack_switch") == 0)
        walk->goroutine_sp = cfa;

    if (walk->goroutine_sp && strcmp(name, "runtime.asmcgocall") == 0) {
        *sp = walk->goroutine_sp;
        walk->goroutine_sp = 0;
        walk->rule.kind = PFL_RULE_FROM_SP;
    } else if (frame->interrupted && calls_current_function(walk, go_site_at(walk, word - 1))) {
        walk->rule.kind = PFL_RULE_FROM_SP;
    } else if (walk->rule.cfa_offset > WORD && has_fp) {
        walk->rule = pfl_rule_framed(frame->arch);
    }
}

static enum pfl_step step_to(struct pfl_frame *frame, uint64_t pc, uint64_t sp, uint64_t slot)
{
    const struct pfl_arch *arch = frame->arch;
    frame->registers.values[arch->pc] = pc;
    frame->registers.values[arch->sp] = sp;
    frame->registers.known &=
        pfl_register_bit(arch->sp) | pfl_register_bit(arch->fp) | pfl_register_bit(arch->pc);
    frame->return_slot = slot;
    return PFL_STEP_DONE;
}

/*
 * Searches the frame that `fp` points into for the return address that ends it: one in a function
 * whose frame has just that size. `owner` is the start of that function, or has no binary.
 */
static enum pfl_step search_goroutine(struct pfl_walker *walk, uint64_t fp,
                                      struct pfl_code_site owner)
{
    struct pfl_frame *frame = &walk->frame;
    uint64_t pc;
    if (!pfl_memory_peek(frame->memory, fp, &pc) &&
        !pfl_memory_read(frame->memory, fp - LARGEST_CALLER_FRAME, &pc))
        return PFL_STEP_NO_MEMORY;

    for (uint64_t slot = fp - WORD;
         fp - slot < LARGEST_CALLER_FRAME && pfl_memory_peek(frame->memory, slot, &pc);
         slot -= WORD) {
        struct go_site call = go_site_at(walk, pc - 1);
        if (call.depth != (int64_t)(fp - slot) ||
            (owner.binary && pfl_code_site_function(owner) != pfl_code_site_function(call.site)))
            continue;

        /* A function calls morestack from its prologue, before it has a frame. */
        uint64_t below = walk->rule.kind == PFL_RULE_GO_MORESTACK ? slot - WORD : slot;
        if (pfl_memory_peek(frame->memory, below, &pc) &&
            calls_current_function(walk, go_site_at(walk, pc - 1))) {
            pfl_live_stack_note_step(&walk->unwinder->live, walk->chain, frame->site);
            pfl_chain_infer_from(walk->chain, walk->chain->count, PFL_INFERENCE_FRAME_POINTER);
            return step_to(frame, pc, below + WORD, below);
        }
    }
    frame->memory->failure = PERFLET_TRUNCATION_STACK_CHANGED;
    return PFL_STEP_NO_MEMORY;
}

/*
 * The frame pointer leads to the caller's frame record, and so names the caller's caller. If that
 * made a direct call, its target is the caller, and the goroutine's stack need not be read.
 */
enum pfl_step pfl_go_switch_step(struct pfl_walker *walk)
{
    struct pfl_frame *frame = &walk->frame;
    uint64_t fp;
    if (!pfl_registers_get(&frame->registers, frame->arch->fp, &fp) || !fp)
        return PFL_STEP_NO_RULE;

    size_t index = pfl_walker_kernel_index(walk, fp + WORD);
    uint64_t outer_pc = index ? walk->by_kernel.ips[index] : 0;
    pfl_memory_read_copy(frame->memory, fp + WORD, &outer_pc);
    struct go_site outer = go_site_at(walk, outer_pc - 1);
    struct pfl_transfer call =
        *outer.name ? pfl_code_site_call(outer.site) : (struct pfl_transfer){0};
    struct pfl_code_site caller = {call.direct ? outer.site.binary : NULL, call.target};
    if (walk->rule.kind == PFL_RULE_GO_MORESTACK)
        return search_goroutine(walk, fp, caller) == PFL_STEP_DONE ? PFL_STEP_DONE
                                                                   : PFL_STEP_AT_ROOT;

    struct pfl_found_call found = {PFL_CALL_IMPOSSIBLE, 0, false};
    if (caller.binary)
        found = pfl_calls_find(&walk->unwinder->calls, caller, frame->site);
    bool is_found = found.verdict == PFL_CALL_PROVEN;
    if (!is_found || !found.is_unique) {
        enum pfl_step step =
            search_goroutine(walk, fp, is_found ? caller : (struct pfl_code_site){0});
        if (step == PFL_STEP_DONE || !is_found)
            return step;
        pfl_chain_infer_from(walk->chain, walk->chain->count, PFL_INFERENCE_FRAME_POINTER);
    }
    uint64_t pc =
        outer_pc - 1 - outer.site.offset + caller.offset + (uint64_t)found.return_distance;
    return step_to(frame, pc, fp + WORD - (uint64_t)go_site_at(walk, pc - 1).depth, 0);
}
