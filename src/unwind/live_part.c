/* Weighs the frames that were read from the live thread against its earlier stacks. */
#include "unwind/walker.h"

/* Names the function in which the window ended, and where in which thread's stack that was. */
static uint64_t place_of_edge(const struct pfl_walker *walk, uint32_t tid)
{
    /* What was believed before a direct call was seen is not held against what comes after. */
    uint64_t function = pfl_code_site_function(walk->edge);
    uint64_t place[] = {tid, walk->space->version, function, walk->frame.memory->first_outside,
                        pfl_map_get(&walk->unwinder->calls.called_directly, function)};
    return pfl_hash_bytes(place, sizeof place);
}

static bool replace_live_part(struct pfl_walker *walk, struct perflet_callchain tail)
{
    if (!tail.nr || tail.nr > PFL_CHAIN_LONGEST - walk->live_from)
        return false;
    memcpy(walk->chain->entries + walk->live_from, tail.ips, (size_t)tail.nr * sizeof *tail.ips);
    pfl_chain_cut(walk->chain, walk->live_from + (size_t)tail.nr, PERFLET_TRUNCATION_NONE);
    return true;
}

/* Live memory counts only if it leads to a root: what ends elsewhere may be stale. */
void pfl_walker_settle_live_part(struct pfl_walker *walk, enum perflet_truncation end, uint32_t tid)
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
