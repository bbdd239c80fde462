#include "unwind/live_stack.h"

#include <errno.h>

enum {
    READ_BEHIND = 256, /* a frame's saved registers lie just below its return address */
    LARGE_FRAME = 4096,
    PAGE = 4096,
};

/* The nth guard, from the outermost inwards. */
static const struct pfl_return_slot *guard(const struct pfl_memory *memory, size_t n)
{
    return &memory->returns[(memory->return_count - 1 - n) % PFL_REMEMBERED_RETURNS];
}

static size_t guard_count(const struct pfl_memory *memory)
{
    return PFL_MIN(memory->return_count, PFL_GUARDS);
}

/*
 * Reads the guards and then `size` bytes at `start`, in one call. Returns how many of those bytes
 * were read, or a negative errno. They begin PFL_GUARD_ROOM bytes into the buffer.
 */
static ssize_t read_with_guards(struct pfl_live_stack *live, uint64_t start, size_t size,
                                bool *is_unchanged)
{
    const struct pfl_memory *memory = &live->memory;
    struct pfl_read_range ranges[PFL_GUARDS + 1];
    size_t offsets[PFL_GUARDS];
    size_t count = 0;
    size_t guard_size = 0;

    /* A range costs as much as some thousand bytes, so neighbours share one. */
    for (size_t i = guard_count(memory); i-- > 0;) {
        uint64_t address = guard(memory, i)->address;
        if (!count || address - ranges[count - 1].address - ranges[count - 1].size > PFL_GUARD_GAP)
            ranges[count++] = (struct pfl_read_range){address, 0};
        struct pfl_read_range *range = &ranges[count - 1];
        size_t more = (size_t)(address + memory->word_size - range->address) - range->size;
        range->size += more;
        guard_size += more;
        offsets[i] = guard_size - memory->word_size;
    }
    ranges[count] = (struct pfl_read_range){start, size};
    uint8_t *into = live->buffer + PFL_GUARD_ROOM - guard_size;
    ssize_t got = live->reader.read(live->reader.context, live->edge.tid, ranges, count + 1, into);

    struct pfl_stack_bytes words = {0, (uint64_t)PFL_MAX(got, 0), into};
    *is_unchanged = count > 0;
    for (size_t i = 0; *is_unchanged && i < guard_count(memory); i++) {
        uint64_t value;
        *is_unchanged = pfl_stack_bytes_read(&words, offsets[i], memory->word_size, &value) &&
                        value == guard(memory, i)->value;
    }
    return got < 0 ? got : PFL_MAX(got - (ssize_t)guard_size, 0);
}

/*
 * Guards below a large frame, or on another stack, belong to callees that come and go while the
 * frame stays. Their change does not show that the frame has returned.
 */
static bool is_far_from_guards(const struct pfl_memory *memory, uint64_t address)
{
    return !memory->return_count || address - guard(memory, 0)->address > LARGE_FRAME;
}

/*
 * The kernel's copy stops at a page that the thread never touched, as in a large local buffer.
 * Reading such a page maps the shared zero page there, so later copies get past it.
 */
static void touch_pages_after_copy(const struct pfl_live_stack *live, uint64_t address)
{
    const struct pfl_stack_bytes *copy = &live->memory.copy;
    uint8_t bytes[PFL_MOST_READ_RANGES];
    struct pfl_read_range ranges[PFL_MOST_READ_RANGES];
    uint64_t limit = PFL_MIN(address, copy->start + PFL_COUNT(ranges) * PAGE);
    size_t count = 0;
    for (uint64_t at = copy->start + copy->size; at < limit; at += PAGE)
        ranges[count++] = (struct pfl_read_range){at, 1};
    if (count && (!copy->size || ranges[0].address % PAGE == 0))
        live->reader.read(live->reader.context, live->edge.tid, ranges, count, bytes);
}

static enum perflet_truncation fetch(void *owner, uint64_t address)
{
    struct pfl_live_stack *live = owner;
    bool is_first = !live->edge.address;
    if (is_first)
        live->edge.address = address;
    if (!live->edge.tid)
        return PERFLET_TRUNCATION_STACK_GONE;

    /* A read that meets the top of the stack returns the part below it. */
    uint64_t start = address - READ_BEHIND;
    bool is_unchanged;
    ssize_t size = read_with_guards(live, start, PFL_FETCH_SIZE, &is_unchanged);
    if (size == -EPERM || size == -ENOSYS)
        return PERFLET_TRUNCATION_STACK_DENIED;
    if (size < READ_BEHIND + (ssize_t)live->memory.word_size)
        return PERFLET_TRUNCATION_STACK_GONE;
    live->memory.fetched =
        (struct pfl_stack_bytes){start, (uint64_t)size, live->buffer + PFL_GUARD_ROOM};

    /* Guards that are in place before and after the read very likely were during it. */
    if (is_unchanged)
        read_with_guards(live, start, 0, &is_unchanged);
    if (is_first) {
        live->edge.has_same_guards = is_unchanged;
        touch_pages_after_copy(live, address);
    }
    return is_unchanged || is_far_from_guards(&live->memory, address)
               ? PERFLET_TRUNCATION_NONE
               : PERFLET_TRUNCATION_STACK_CHANGED;
}

void pfl_live_stack_begin(struct pfl_live_stack *live, struct pfl_stack_bytes copy,
                          unsigned word_size, pid_t tid)
{
    pfl_memory_reset(&live->memory, copy, word_size);
    live->memory.fetch = fetch;
    live->memory.owner = live;
    live->edge = (struct pfl_stack_edge){.tid = tid};
    live->joint.entry = 0;
}

static bool has_failed(enum perflet_truncation end)
{
    return end != PERFLET_TRUNCATION_NONE && end != PERFLET_TRUNCATION_TOO_DEEP;
}

static bool is_complete(const struct pfl_kernel_frames *frames)
{
    return frames->end == PERFLET_TRUNCATION_NONE && frames->exact_count == frames->count;
}

bool pfl_live_stack_join(struct pfl_live_stack *live, struct pfl_chain_joint joint)
{
    live->joint = joint;
    return is_complete(&joint.frames);
}

void pfl_live_stack_note_first_step(struct pfl_live_stack *live, struct pfl_chain *chain,
                                    struct pfl_code_site callee)
{
    live->edge.entry = chain->count;
    live->edge.site = callee;
    live->edge.is_far = is_far_from_guards(&live->memory, live->edge.address);
    live->edge.guard_hash = 1;
    for (size_t i = 0; i < guard_count(&live->memory); i++)
        live->edge.guard_hash +=
            pfl_hash_bytes(guard(&live->memory, i), sizeof(struct pfl_return_slot));
    pfl_chain_infer_from(chain, chain->count, PFL_INFERENCE_LIVE_STACK);
}

/*
 * Notes the call in a slot, and returns whether it is a contested one. Unproven calls count as one
 * if they are in one function, or in one other binary, where a PLT mostly names their target.
 */
static bool note_call(struct pfl_live_stack *live, const struct pfl_frame *caller,
                      struct pfl_code_site callee, bool is_proven)
{
    uint64_t slot[] = {(uint64_t)live->edge.tid, pfl_code_site_function(callee),
                       caller->return_slot};
    uint64_t call = is_proven ? 0
                    : caller->site.binary == callee.binary
                        ? pfl_code_site_function(caller->site)
                        : pfl_hash(caller->site.binary->index + 1);
    return pfl_history_note_call(&live->history, pfl_hash_bytes(slot, sizeof slot), call) &&
           !is_proven;
}

bool pfl_live_stack_accepts(struct pfl_live_stack *live, struct pfl_calls *calls,
                            const struct pfl_frame *caller, struct pfl_rule rule,
                            const struct pfl_callee *callee)
{
    /* Go starts a goroutine with a return address in runtime.goexit. */
    if (caller->interrupted || (rule.kind == PFL_RULE_ROOT && caller->site.binary->go.count))
        return true;

    /* The overwritten return address is a real one too, but no pointer call reaches the runtime. */
    if (callee->rule.is_throwing && !pfl_code_site_call(caller->site).direct)
        return false;
    /* No call ties a signal frame to its handler, and all handlers may use the same address. */
    if (rule.kind == PFL_RULE_SIGNAL && live->edge.entry && !live->edge.has_same_guards)
        return false;
    enum pfl_call_verdict verdict = pfl_rule_is_uncalled(rule)
                                        ? PFL_CALL_POSSIBLE
                                        : pfl_calls_check(calls, caller->site, callee->site);
    if (verdict == PFL_CALL_IMPOSSIBLE || !live->edge.entry)
        return verdict != PFL_CALL_IMPOSSIBLE;

    /*
     * Past a large frame the call is the only evidence, and one through a pointer fits any function
     * whose address is taken. It may be a later call that has taken the slot.
     */
    bool is_proven = verdict == PFL_CALL_PROVEN;
    if (!is_proven && is_far_from_guards(&live->memory, caller->return_slot) &&
        pfl_calls_is_only_called(calls, callee->site))
        return false;
    if (live->edge.is_far)
        live->edge.has_contested_call |= note_call(live, caller, callee->site, is_proven);
    return true;
}

/* Whether `tail`, as the entries from the edge on, has the frames that the kernel saw for sure. */
static bool agrees_with_kernel(const struct pfl_live_stack *live, struct perflet_callchain tail)
{
    const struct pfl_chain_joint *joint = &live->joint;
    size_t at = joint->entry - live->edge.entry;
    for (size_t i = 0; joint->entry && i < joint->frames.exact_count; i++, at++) {
        at += at < tail.nr && tail.ips[at] == (uint64_t)PERF_CONTEXT_USER;
        if (at >= tail.nr || tail.ips[at] != joint->frames.entries[i])
            return false;
    }
    return true;
}

static bool stand_in(const struct pfl_live_stack *live, struct pfl_chain *chain,
                     struct perflet_callchain tail)
{
    size_t first = live->edge.entry;
    if (!tail.nr || tail.nr > PFL_CHAIN_LONGEST - first || !agrees_with_kernel(live, tail))
        return false;
    memcpy(chain->entries + first, tail.ips, (size_t)tail.nr * sizeof *tail.ips);
    chain->count = first + (size_t)tail.nr;
    return true;
}

/* Keys of the history for one function at one stack address of one thread. */
struct history_keys {
    uint64_t all;         /* every read that reached a root */
    uint64_t same_guards; /* those that found the guards which this sample has */
};

static struct history_keys keys_of(const struct pfl_stack_edge *edge, uint64_t space_version)
{
    uint64_t words[] = {(uint64_t)edge->tid, space_version, pfl_code_site_function(edge->site),
                        edge->address};
    uint64_t place = pfl_hash_bytes(words, sizeof words);
    return (struct history_keys){place, place + edge->guard_hash};
}

static enum perflet_truncation settle_failed_read(const struct pfl_live_stack *live,
                                                  struct pfl_chain *chain, struct history_keys keys,
                                                  enum perflet_truncation end)
{
    if (stand_in(live, chain, pfl_history_agreed(&live->history, keys.all)) ||
        stand_in(live, chain, pfl_history_agreed(&live->history, keys.same_guards)))
        return PERFLET_TRUNCATION_NONE;
    bool is_unread = end == PERFLET_TRUNCATION_STACK_GONE || end == PERFLET_TRUNCATION_STACK_DENIED;
    chain->count = live->edge.entry;
    return is_unread ? end : PERFLET_TRUNCATION_STACK_CHANGED;
}

/* Settles the entries from the edge on, and returns why they end early if they do. */
static enum perflet_truncation settle_read(struct pfl_live_stack *live, struct pfl_chain *chain,
                                           enum perflet_truncation end, uint64_t space_version)
{
    const struct pfl_stack_edge *edge = &live->edge;
    struct pfl_history *history = &live->history;
    struct history_keys keys = keys_of(edge, space_version);
    struct perflet_callchain tail = {chain->count - edge->entry, chain->entries + edge->entry};
    if (has_failed(end) || !agrees_with_kernel(live, tail))
        return settle_failed_read(live, chain, keys, end);
    if (end != PERFLET_TRUNCATION_NONE || !tail.nr)
        return end;

    /*
     * Where callers take turns, the slot may hold a later call. Then the read has failed if the
     * guards have changed, or if one of its calls is contested.
     */
    bool has_turns = pfl_history_note(history, keys.all, tail);
    if (has_turns && chain->status.inference == PFL_INFERENCE_LIVE_STACK)
        chain->status.inference = PFL_INFERENCE_RESTLESS_STACK;
    if (edge->has_same_guards)
        pfl_history_note(history, keys.same_guards, tail);
    if (edge->has_contested_call)
        return settle_failed_read(live, chain, keys, end);
    if (has_turns && !edge->has_same_guards)
        stand_in(live, chain, pfl_history_latest(history, keys.same_guards));
    return PERFLET_TRUNCATION_NONE;
}

/* Ends the chain with the kernel's frames: all if they may be right, else those that surely are. */
static void take_kernel_frames(const struct pfl_chain_joint *joint, struct pfl_chain *chain,
                               enum perflet_truncation end)
{
    struct pfl_kernel_frames frames = joint->frames;
    if (frames.end != PERFLET_TRUNCATION_NONE || frames.skips_callers) {
        frames.count = frames.exact_count;
        frames.end = end;
    }
    pfl_chain_cut(chain, joint->entry, PERFLET_TRUNCATION_NONE);
    if (joint->inference)
        pfl_chain_infer_from(chain, joint->entry, joint->inference);
    pfl_kernel_frames_append(&frames, chain);
}

void pfl_live_stack_finish(struct pfl_live_stack *live, struct pfl_chain *chain,
                           enum perflet_truncation end, uint64_t space_version)
{
    const struct pfl_chain_joint *joint = &live->joint;
    bool is_joined = joint->entry && is_complete(&joint->frames);
    bool is_read = live->edge.entry && !is_joined;
    if (is_read)
        end = settle_read(live, chain, end, space_version);

    if (has_failed(end) && chain->status.inference == PFL_INFERENCE_THROW) {
        /* Like frames that were read late, those that may be overwritten count only with a root. */
        pfl_chain_cut(chain, chain->status.exact_count, PERFLET_TRUNCATION_STACK_CHANGED);
    } else if (is_joined || (has_failed(end) && joint->entry == chain->count)) {
        take_kernel_frames(joint, chain, end);
    } else {
        /* Frames that the kernel saw too are exact. */
        if (joint->entry && joint->entry == chain->status.exact_count && !joint->inference)
            chain->status.exact_count = (uint16_t)(joint->entry + joint->frames.exact_count);
        pfl_chain_cut(chain, chain->count, end);
    }

    chain->is_from_window &= !live->edge.entry && !joint->entry;
    if (is_read || is_joined)
        chain->stack_used = is_read ? UINT64_MAX : 0;
}
