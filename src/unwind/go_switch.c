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
        if (has_dropped_goroutine(walk))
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
 * whose frame has just that size, and that `outer` can have called, if that is known.
 */
static enum pfl_step search_goroutine(struct pfl_walker *walk, uint64_t fp, struct go_site outer)
{
    struct pfl_frame *frame = &walk->frame;
    uint64_t pc;
    if (!pfl_memory_peek(frame->memory, fp, &pc) &&
        !pfl_memory_read(frame->memory, fp - LARGEST_CALLER_FRAME, &pc))
        return PFL_STEP_NO_MEMORY;

    bool is_known = *outer.name && strcmp(outer.name, "runtime.goexit") != 0;
    for (uint64_t slot = fp - WORD;
         fp - slot < LARGEST_CALLER_FRAME && pfl_memory_peek(frame->memory, slot, &pc);
         slot -= WORD) {
        struct go_site call = go_site_at(walk, pc - 1);
        if (call.depth != (int64_t)(fp - slot) ||
            (is_known &&
             pfl_calls_check(&walk->unwinder->calls, outer.site, call.site) == PFL_CALL_IMPOSSIBLE))
            continue;
        if (calls_current_function(walk, call)) {
            pfl_live_stack_note_step(&walk->unwinder->live, walk->chain, frame->site);
            pfl_chain_infer_from(walk->chain, walk->chain->count, PFL_INFERENCE_GO_SWITCH);
            return step_to(frame, pc, slot + WORD, slot);
        }
    }
    frame->memory->failure = PERFLET_TRUNCATION_STACK_CHANGED;
    return PFL_STEP_NO_MEMORY;
}

/* Steps to a return address of the function that `fp` belongs to, without reading its slot. */
static enum pfl_step step_to_owner(struct pfl_walker *walk, uint64_t fp, uint64_t pc)
{
    return step_to(&walk->frame, pc, fp + WORD - (uint64_t)go_site_at(walk, pc - 1).depth, 0);
}

/*
 * Each call of systemstack passes a function of its own, so with the caller's caller that function
 * identifies the call. Returns a key for the pair, or 0.
 */
static uint64_t key_of_call(const struct pfl_walker *walk, struct go_site outer)
{
    struct go_site passed = go_site_at(walk, walk->chain->entries[walk->chain->count - 2]);
    if (!*outer.name || !*passed.name)
        return 0;
    uint64_t words[] = {outer.site.offset, pfl_code_site_function(passed.site)};
    return pfl_hash_bytes(words, sizeof words);
}

/*
 * The frame pointer leads to the caller's frame record, which has the return address into the
 * caller's caller. The return address into the caller itself comes from the code if that leaves no
 * choice, else from an earlier search for the same call, else from the goroutine's stack.
 */
enum pfl_step pfl_go_switch_step(struct pfl_walker *walk)
{
    struct pfl_frame *frame = &walk->frame;
    struct pfl_unwinder *unwinder = walk->unwinder;
    uint64_t fp;
    if (!pfl_registers_get(&frame->registers, frame->arch->fp, &fp) || !fp)
        return PFL_STEP_NO_RULE;

    size_t index = pfl_walker_kernel_index(walk, fp + WORD);
    uint64_t outer_pc = index ? walk->by_kernel.ips[index] : 0;
    pfl_memory_read_copy(frame->memory, fp + WORD, &outer_pc);
    struct go_site outer = go_site_at(walk, outer_pc - 1);

    struct pfl_found_call found = {PFL_CALL_IMPOSSIBLE, 0, false};
    if (*outer.name)
        found = pfl_calls_find_between(&unwinder->calls, outer.site, frame->site);
    bool is_found = found.verdict == PFL_CALL_PROVEN;
    if (is_found && found.is_unique)
        return step_to_owner(walk, fp, outer_pc + (uint64_t)found.return_distance);

    uint64_t key = key_of_call(walk, outer);
    uint64_t distance = pfl_map_get(&unwinder->go_calls, key);
    if (!distance) {
        enum pfl_step step = search_goroutine(walk, fp, outer);
        if (step == PFL_STEP_DONE && key)
            pfl_map_set(&unwinder->go_calls, key,
                        frame->registers.values[frame->arch->pc] - outer_pc);
        if (step == PFL_STEP_DONE || !is_found)
            return step;
        distance = (uint64_t)found.return_distance;
    }
    pfl_chain_infer_from(walk->chain, walk->chain->count, PFL_INFERENCE_GO_SWITCH);
    return step_to_owner(walk, fp, outer_pc + distance);
}

/* The return address into the function that `call` has called, and that has called morestack. */
static uint64_t find_growing_function(struct pfl_walker *walk, struct go_site call, uint64_t pc,
                                      uint64_t sp)
{
    struct pfl_transfer transfer = pfl_code_site_call(call.site);
    if (transfer.direct)
        return pc + transfer.target - call.site.offset; /* its start has the same line */
    bool is_read =
        transfer.indirect && pfl_memory_read(walk->frame.memory, sp - 2 * (uint64_t)WORD, &pc);
    return is_read && calls_current_function(walk, go_site_at(walk, pc - 1)) ? pc : 0;
}

/* Whether there is a gobuf at `address` as morestack fills it: sp, pc and g, and then zeros. */
static bool read_gobuf(const struct pfl_memory *memory, uint64_t address, uint64_t *sp,
                       uint64_t *pc)
{
    uint64_t words[6];
    for (size_t i = 0; i < PFL_COUNT(words); i++)
        if (!pfl_memory_read_copy(memory, address + i * WORD, &words[i]) ||
            (i < 3) != (words[i] != 0))
            return false;
    *sp = words[0];
    *pc = words[1];
    return (words[0] | words[2]) % WORD == 0;
}

/* newstack's frame has a copy of the gobuf that describes the growing function's caller. */
enum pfl_step pfl_go_switch_step_from_morestack(struct pfl_walker *walk)
{
    struct pfl_frame *frame = &walk->frame;
    struct pfl_chain *chain = walk->chain;
    uint64_t top = frame->registers.values[frame->arch->sp] - WORD;
    int64_t size = go_site_at(walk, chain->entries[chain->count - 2]).depth;
    for (uint64_t at = top - (uint64_t)PFL_MAX(size, 0); at < top; at += WORD) {
        uint64_t sp;
        uint64_t pc;
        if (!read_gobuf(frame->memory, at, &sp, &pc))
            continue;
        struct go_site call = go_site_at(walk, pc - 1);
        uint64_t growing = call.depth > 0 ? find_growing_function(walk, call, pc, sp) : 0;
        if (!growing)
            continue;
        pfl_live_stack_note_step(&walk->unwinder->live, chain, frame->site);
        pfl_chain_infer_from(chain, chain->count, PFL_INFERENCE_GO_SWITCH);
        chain->entries[chain->count++] = growing;
        frame->site = go_site_at(walk, growing - 1).site;
        return step_to(frame, pc, sp, 0);
    }
    return PFL_STEP_AT_ROOT;
}
