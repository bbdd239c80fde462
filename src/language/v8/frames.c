#include "language/v8/frames.h"

#include "base/clock.h"
#include "language/v8/return_address.h"

enum {
    /* Slots below the frame pointer. */
    CONTEXT_SLOT = 8, /* or twice the number of a type of frame that has no function */
    CLOSURE_SLOT = 16,
    BYTECODE_SLOT = 32,
    OFFSET_SLOT = 40, /* in the bytecode, counted from the tagged pointer */
    WASM_FRAME = 4,   /* and then those of its wrappers */
    LAST_WASM_FRAME = 12,

    /* DWARF numbers. */
    CLOSURE_REGISTER = 5, /* on entry */
    OFFSET_REGISTER = 9,
    BYTECODE_REGISTER = 12,

    /* What is kept of a place in a builtin, above the kind of its pfl_v8_return. */
    SITE_KIND = 15,
    SITE_INTERPRETS = 16, /* a frame there had the bytecode of its closure */
    SITE_INDEX_SHIFT = 8,

    PAGE = 4096,
    LONGEST_PROLOGUE = 128,
    LARGEST_FRAME = 1 << 20,
};

enum v8_label {
    UNKNOWN,
    REGEXP,
    WASM,
    BUILTIN,
};

static const char *const label_names[] = {"(unknown)", "(regular expression)", "(WebAssembly)",
                                          PFL_V8_BUILTIN};

/* One entry of a chain, and the frame that the frame pointer points to there. */
struct v8_visit {
    struct pfl_language_process *process;
    struct pfl_v8_runtime *runtime;
    struct pfl_v8_process *state;
    const struct pfl_chain *chain;
    size_t entry;
    struct pfl_frame *frame;
    uint64_t pc, fp;
};

static void edit(const struct v8_visit *visit, enum pfl_edit_kind kind, uint64_t value)
{
    pfl_splice_edit(visit->process->splice, visit->chain, visit->entry, kind, value);
}

static void replace_by_label(const struct v8_visit *visit, enum v8_label label)
{
    uint64_t *address = &visit->state->labels[label];
    if (!*address)
        *address = pfl_language_frame(visit->process,
                                      &(struct perflet_frame){.function = label_names[label]});
    edit(visit, PFL_EDIT_ADD, *address);
    edit(visit, PFL_EDIT_REMOVE, 0);
}

static void replace_by_code(const struct v8_visit *visit, struct pfl_v8_code *code, uint64_t offset)
{
    bool hides_inlinings = code->inlining_count && !code->row_count;
    if (!pfl_v8_code_cache_is_sure(&visit->state->cache, code) || hides_inlinings)
        edit(visit, PFL_EDIT_INFER, PFL_INFERENCE_MOVED_CODE);
    if (!code->function) {
        replace_by_label(visit, code->tier == PFL_V8_REGEXP ? REGEXP : BUILTIN);
        return;
    }
    pfl_v8_code_add_frames(code, offset, visit->process, visit->chain, visit->entry);
    edit(visit, PFL_EDIT_REMOVE, 0);
}

/* 0 for a slot that has not been pushed yet. */
static uint64_t slot_at(const struct v8_visit *visit, uint64_t distance)
{
    uint64_t word;
    return pfl_memory_peek(visit->frame->memory, visit->fp - distance, &word) ? word : 0;
}

static uint64_t bytecode_offset(const struct v8_visit *visit, const struct pfl_v8_code *code)
{
    const struct pfl_v8_process *state = visit->state;
    uint64_t first = visit->runtime->layout.version.bytecode_start - 1U;
    uint64_t word = slot_at(visit, OFFSET_SLOT);
    if (word % 2) /* baseline code has a pointer there */
        return UINT64_MAX;
    if (visit->entry <= state->leaf_entry + 1 && state->leaf_bytecode == code->object &&
        state->leaf_offset - first < code->size)
        return state->leaf_offset - first;
    return (uint64_t)pfl_v8_integer(word) - first;
}

static struct pfl_v8_clues clues_of(const struct v8_visit *visit)
{
    const struct pfl_v8_process *state = visit->state;
    return (struct pfl_v8_clues){
        .closure = slot_at(visit, CLOSURE_SLOT),
        .entered = visit->entry <= state->leaf_entry + 1 ? state->leaf_closure : 0,
        .feedback = slot_at(visit, visit->runtime->layout.version.feedback_slot),
        .closure_slot = visit->fp - CLOSURE_SLOT,
    };
}

static bool is_javascript_frame(const struct v8_visit *visit)
{
    return pfl_v8_is_pointer(slot_at(visit, CONTEXT_SLOT)) &&
           pfl_v8_is_pointer(slot_at(visit, CLOSURE_SLOT));
}

enum frame_reading {
    NO_FUNCTION,
    BY_CLOSURE,
    BY_BYTECODE,
};

/* Names a frame whose pc does not tell its function, such as the interpreter's. */
static enum frame_reading replace_by_slots(const struct v8_visit *visit, bool is_interpreted)
{
    struct pfl_v8_code_cache *cache = &visit->state->cache;
    struct pfl_v8_clues clues = clues_of(visit);
    uint64_t closure = clues.closure;
    bool is_complete =
        visit->fp - OFFSET_SLOT >= visit->frame->registers.values[visit->frame->arch->sp];
    if (!is_complete || !is_javascript_frame(visit) ||
        (!is_interpreted && pfl_v8_code_cache_is_builtin(cache, closure)))
        return NO_FUNCTION;
    if (!pfl_memory_read_copy(visit->frame->memory, visit->fp - CLOSURE_SLOT, &closure))
        edit(visit, PFL_EDIT_INFER, PFL_INFERENCE_LIVE_STACK);

    struct pfl_v8_code *code =
        pfl_v8_code_cache_bytecode(cache, slot_at(visit, BYTECODE_SLOT), &clues, is_interpreted);
    if (code) {
        replace_by_code(visit, code, bytecode_offset(visit, code));
        return BY_BYTECODE;
    }
    const struct pfl_v8_function *function = pfl_v8_code_cache_function(cache, closure);
    if (function && !is_interpreted) {
        edit(visit, PFL_EDIT_INFER, PFL_INFERENCE_MOVED_CODE);
        edit(visit, PFL_EDIT_ADD, pfl_v8_function_frame(function, -1, visit->process));
        edit(visit, PFL_EDIT_REMOVE, 0);
    } else {
        replace_by_label(visit, UNKNOWN);
    }
    return BY_CLOSURE;
}

/* Moves to the caller of code that has no frame. False if the address is not where it should be. */
static bool step_without_frame(const struct v8_visit *visit, struct pfl_v8_return where)
{
    struct pfl_frame *frame = visit->frame;
    const struct pfl_arch *arch = frame->arch;
    uint64_t sp = frame->registers.values[arch->sp];
    uint64_t slot =
        where.kind == PFL_V8_RETURN_ON_STACK ? sp + (uint64_t)where.index * PFL_V8_WORD : 0;
    uint64_t pc;
    bool is_found = slot ? pfl_memory_peek(frame->memory, slot, &pc)
                         : where.kind == PFL_V8_RETURN_IN_REGISTER && frame->interrupted &&
                               pfl_registers_get(&frame->registers, where.index, &pc);
    if (!is_found || !pfl_space_find(visit->process->space, pc - 1))
        return false;
    frame->return_slot = slot;
    frame->registers.values[arch->pc] = pc;
    frame->registers.values[arch->sp] = slot ? slot + PFL_V8_WORD : sp;
    frame->registers.known &=
        pfl_register_bit(arch->sp) | pfl_register_bit(arch->fp) | pfl_register_bit(arch->pc);
    return true;
}

/* Only the return address's slot may be fetched, and that brings the slots below it along. */
static enum pfl_step fetch_frame(const struct v8_visit *visit)
{
    uint64_t word;
    uint64_t sp = visit->frame->registers.values[visit->frame->arch->sp];
    if (visit->fp - sp >= LARGEST_FRAME || visit->fp % PFL_V8_WORD)
        return PFL_STEP_NO_RULE;
    return pfl_memory_read(visit->frame->memory, visit->fp + PFL_V8_WORD, &word)
               ? PFL_STEP_DONE
               : PFL_STEP_NO_MEMORY;
}

static enum pfl_step step_through_frame(const struct v8_visit *visit)
{
    return pfl_step_compact(visit->frame, pfl_rule_framed(visit->frame->arch));
}

static enum pfl_step visit_builtin(const struct v8_visit *visit)
{
    struct pfl_frame *frame = visit->frame;
    struct pfl_map *sites = &visit->runtime->builtin_sites;
    uint64_t key = 2 * frame->site.offset + frame->interrupted;
    uint64_t site = pfl_map_get(sites, key);
    if (!site) {
        struct pfl_v8_return found =
            pfl_v8_return_find(pfl_code_moved(pfl_code_site_code(frame->site), !frame->interrupted),
                               (struct pfl_v8_code_habits){.calls_without_frame = true});
        site = found.kind | found.index << SITE_INDEX_SHIFT;
        pfl_map_set(sites, key, site);
    }
    struct pfl_v8_return where = {site & SITE_KIND, (unsigned)(site >> SITE_INDEX_SHIFT)};
    bool is_frameless = step_without_frame(visit, where);
    bool is_framed = where.kind == PFL_V8_RETURN_IN_FRAME;
    enum pfl_step fetch = is_frameless ? PFL_STEP_DONE : fetch_frame(visit);
    if (fetch == PFL_STEP_NO_RULE)
        return fetch;

    enum frame_reading reading =
        is_frameless ? NO_FUNCTION : replace_by_slots(visit, site & SITE_INTERPRETS);
    if (reading == BY_BYTECODE && is_framed && !(site & SITE_INTERPRETS))
        pfl_map_set(sites, key, site | SITE_INTERPRETS);
    if (reading == NO_FUNCTION && !visit->runtime->layout.has_builtin_names)
        replace_by_label(visit, BUILTIN);
    if (is_frameless || fetch != PFL_STEP_DONE)
        return fetch;
    if (!is_framed && reading == NO_FUNCTION)
        edit(visit, PFL_EDIT_INFER, PFL_INFERENCE_FRAME_POINTER);
    return step_through_frame(visit);
}

/* Generated code calls only from a frame, so this is needed for interrupted code alone. */
static struct pfl_v8_return find_return(const struct v8_visit *visit,
                                        const struct pfl_v8_code *code)
{
    uint8_t bytes[2 * PAGE];
    uint64_t start = code ? visit->pc : visit->pc / PAGE * PAGE;
    struct pfl_read_range range = {start, code ? LONGEST_PROLOGUE : sizeof bytes};
    size_t size = pfl_v8_heap_read_ranges(&visit->state->cache.reader.heap, &range, 1, bytes);
    return pfl_v8_return_find(
        pfl_code_moved((struct pfl_code){bytes, bytes, bytes + size, start},
                       (int64_t)(visit->pc - start)),
        (struct pfl_v8_code_habits){.is_mostly_framed = code != NULL,
                                    .prologue_end = code ? code->start + code->prologue_end : 0});
}

/*
 * Names generated code that is no function's: a stub, WebAssembly, or code that has gone. False if
 * nothing shows that it is V8's at all.
 */
static bool replace_other_code(const struct v8_visit *visit, bool is_stub, bool is_frameless)
{
    uint64_t marker = slot_at(visit, CONTEXT_SLOT);
    bool is_in_wasm = marker % 2 == 0 && marker / 2 >= WASM_FRAME && marker / 2 <= LAST_WASM_FRAME;
    if (!is_stub && is_in_wasm && (is_frameless || marker / 2 == WASM_FRAME))
        replace_by_label(visit, WASM);
    else if (!is_frameless && replace_by_slots(visit, false) != NO_FUNCTION)
        return true;
    else if (is_stub || is_in_wasm)
        replace_by_label(visit, BUILTIN);
    return is_stub || is_in_wasm;
}

static enum pfl_step visit_generated(const struct v8_visit *visit,
                                     const struct pfl_mapping *mapping)
{
    enum pfl_step fetch = fetch_frame(visit);
    uint64_t address = visit->pc - !visit->frame->interrupted;
    struct pfl_v8_clues clues = clues_of(visit);
    struct pfl_v8_code *code =
        pfl_v8_code_cache_machine_code(&visit->state->cache, address, mapping->start, &clues);
    struct pfl_v8_return where = {PFL_V8_RETURN_IN_FRAME, 0};
    if (visit->frame->interrupted)
        where = find_return(visit, code);

    bool is_frameless = step_without_frame(visit, where);
    bool is_ours = true;
    if (code && code->tier != PFL_V8_STUB)
        replace_by_code(visit, code, address - code->start);
    else
        is_ours = replace_other_code(visit, code != NULL, is_frameless);
    if (is_frameless)
        return PFL_STEP_DONE;
    if (fetch != PFL_STEP_DONE || !is_ours)
        return is_ours ? fetch : PFL_STEP_NO_RULE;
    if (where.kind != PFL_V8_RETURN_IN_FRAME)
        edit(visit, PFL_EDIT_INFER, PFL_INFERENCE_FRAME_POINTER);
    return step_through_frame(visit);
}

/* Every collection runs under PushAllRegistersAndIterateStack, which has no unwind table. */
static bool is_under_collector(const struct pfl_language_process *process,
                               const struct pfl_frame *frame)
{
    static const uint8_t epilogue[] = {0x48, 0x83, 0xc4, 0x30, 0x5d, 0xc3};
    if (frame->site.binary != process->binary || frame->interrupted)
        return false;
    struct pfl_code code = pfl_code_moved(pfl_code_site_code(frame->site), 1);
    return (size_t)(code.end - code.at) >= sizeof epilogue &&
           !memcmp(code.at, epilogue, sizeof epilogue);
}

void pfl_v8_frames_begin(struct pfl_language_process *process, struct pfl_walker *walk)
{
    struct pfl_v8_runtime *runtime = process->shared;
    struct pfl_v8_process *state = process->state;
    const struct pfl_registers *registers = &walk->frame.registers;
    pfl_v8_code_cache_begin(&state->cache, walk->record->time, pfl_now());
    walk->guided_code = runtime->layout.builtins;
    state->leaf_entry = walk->chain->count + 1;
    if (!pfl_registers_get(registers, BYTECODE_REGISTER, &state->leaf_bytecode) ||
        !pfl_registers_get(registers, OFFSET_REGISTER, &state->leaf_offset))
        state->leaf_bytecode = 0;
    if (!pfl_registers_get(registers, CLOSURE_REGISTER, &state->leaf_closure))
        state->leaf_closure = 0;
}

enum pfl_step pfl_v8_frames_visit(struct pfl_language_process *process, struct pfl_walker *walk)
{
    struct pfl_v8_runtime *runtime = process->shared;
    struct pfl_frame *frame = &walk->frame;
    if (walk->rule.from_code && is_under_collector(process, frame))
        walk->rule.from_code = false;
    bool is_generated = frame->site.binary->kind == PFL_BINARY_MEMORY;
    if ((!is_generated && !pfl_file_span_has(&runtime->layout.builtins, frame->site)) ||
        frame->arch != &pfl_arch_x86_64)
        return PFL_STEP_NO_RULE;
    struct v8_visit visit = {process,
                             runtime,
                             process->state,
                             walk->chain,
                             walk->chain->count - 1,
                             frame,
                             frame->registers.values[frame->arch->pc],
                             0};
    if (!pfl_registers_get(&frame->registers, frame->arch->fp, &visit.fp))
        return PFL_STEP_NO_RULE;
    return is_generated ? visit_generated(&visit, walk->mapping) : visit_builtin(&visit);
}

bool pfl_v8_frames_need_visit(const struct pfl_language_process *process, uint64_t pc)
{
    const struct pfl_v8_runtime *runtime = process->shared;
    struct pfl_code_site site;
    return pfl_code_site_at(process->space, pc, &site) &&
           (site.binary->kind == PFL_BINARY_MEMORY ||
            pfl_file_span_has(&runtime->layout.builtins, site));
}
