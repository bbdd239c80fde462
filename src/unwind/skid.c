#include "unwind/skid.h"

#include "unwind/walk.h"

enum {
    LEAF = 1,           /* its index in the chain, after the marker */
    FARTHEST_FRAME = 4, /* that skid is taken to have crossed */
    USUAL_SKID = 16,    /* instructions */
    MOST_PATHS = 32,
    SEARCHED_BYTES = 4096,
};

struct precise_sample {
    struct pfl_unwinder *unwinder;
    const struct perflet_record *record;
    const struct pfl_space *space;
    struct pfl_code_site site; /* of the precise address */
    enum pfl_flow flow;        /* of the instruction there */
};

bool pfl_skid_is_possible(const struct perf_event_attr *attr, const struct perflet_record *record)
{
    /* The kernel accepts precise_ip for events that never skid. */
    bool is_hardware = attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
                       attr->type != PERF_TYPE_BREAKPOINT;
    return (attr->sample_type & PERF_SAMPLE_IP) &&
           ((record->misc & PERF_RECORD_MISC_EXACT_IP) || (attr->precise_ip && is_hardware));
}

static bool has_return_nearby(struct pfl_code_site site)
{
    struct {
        struct pfl_code code;
        unsigned steps;
    } paths[MOST_PATHS] = {{pfl_code_site_code(site), 0}};
    if (paths[0].code.at == paths[0].code.end)
        return true;
    const struct pfl_arch *arch = pfl_arch_at(site.binary->image->arch, paths[0].code);
    for (size_t i = 0, count = 1; i < count; i++) {
        struct pfl_code code = paths[i].code;
        for (unsigned steps = paths[i].steps + 1; steps <= USUAL_SKID; steps++) {
            struct pfl_effect effect = arch->effect_at(code);
            struct pfl_code target = pfl_code_moved(code, (int64_t)(effect.target - code.address));
            if (effect.flow == PFL_RETURNS || effect.flow == PFL_JUMPS_AWAY)
                return true;
            if (effect.flow == PFL_BRANCHES && count < MOST_PATHS) {
                paths[count].code = target;
                paths[count++].steps = steps;
            }
            code = effect.flow == PFL_JUMPS ? target : pfl_code_moved(code, effect.length);
        }
    }
    return false;
}

/* A function that is near its return may have been called anew, by another caller. */
static bool is_same_call(struct pfl_unwinder *unwinder, struct pfl_code_site site)
{
    uint64_t key = pfl_hash(site.offset) + site.binary->index;
    uint64_t answer = pfl_map_get(&unwinder->near_returns, key);
    if (!answer) {
        answer = 1 + has_return_nearby(site);
        pfl_map_set(&unwinder->near_returns, key, answer);
    }
    return answer == 1;
}

/* Replaces the innermost `dropped` frames with one at `ip`. */
static void set_leaf(struct pfl_chain *chain, size_t dropped, uint64_t ip, bool is_certain)
{
    size_t kept = PFL_MIN(chain->count - LEAF - dropped, PFL_CHAIN_LONGEST - LEAF - 1);
    memmove(chain->entries + LEAF + 1, chain->entries + LEAF + dropped,
            kept * sizeof *chain->entries);
    chain->entries[LEAF] = ip;
    if (!is_certain)
        chain->status.inference = PFL_INFERENCE_SKID;
    size_t exact = is_certain ? chain->status.exact_count + 1U : 0;
    if (chain->status.inference)
        chain->status.exact_count = (uint16_t)(PFL_MAX(exact, LEAF + 1 + dropped) - dropped);
    pfl_chain_cut(chain, LEAF + 1 + kept, chain->status.truncation);
}

/* The sites of the innermost frames, up to a marker or unknown code. Returns their number. */
static size_t inner_sites(const struct pfl_chain *chain, const struct pfl_space *space,
                          struct pfl_code_site sites[static FARTHEST_FRAME])
{
    size_t count = 0;
    while (count < FARTHEST_FRAME && LEAF + count < chain->count &&
           pfl_code_site_at(space, chain->entries[LEAF + count] - (count > 0), &sites[count]))
        count++;
    return count;
}

/* The function at `site` has returned by the interrupt. Finds the frame that had called it. */
static bool restore_returned_leaf(struct pfl_unwinder *unwinder, uint64_t ip,
                                  struct pfl_code_site site, const struct pfl_code_site *sites,
                                  size_t count)
{
    struct pfl_chain *chain = &unwinder->chain;
    for (int wanted = PFL_CALL_PROVEN; wanted >= PFL_CALL_POSSIBLE; wanted--) {
        for (size_t i = 0; i < count; i++) {
            struct pfl_found_call call = pfl_calls_find(&unwinder->calls, sites[i], site);
            if ((int)call.verdict != wanted ||
                (wanted == PFL_CALL_POSSIBLE && call.return_distance > 1))
                continue;
            chain->entries[LEAF + i] += (uint64_t)call.return_distance - (i > 0);
            set_leaf(chain, i, ip, false);
            return true;
        }
    }
    return false;
}

void pfl_skid_move_leaf(struct pfl_unwinder *unwinder, uint64_t ip, const struct pfl_space *space)
{
    struct pfl_chain *chain = &unwinder->chain;
    if (chain->count <= LEAF || chain->entries[LEAF] == ip)
        return;

    /* Without the bounds of functions, as in the kernel, the likeliest case is the same one. */
    struct pfl_code_site site;
    struct pfl_code_site sites[FARTHEST_FRAME];
    uint64_t start;
    uint64_t end;
    size_t count = inner_sites(chain, space, sites);
    if (!count || !pfl_code_site_at(space, ip, &site) ||
        (site.binary == sites[0].binary && !pfl_code_site_bounds(site, &start, &end))) {
        set_leaf(chain, 1, ip, false);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (pfl_code_site_function(sites[i]) == pfl_code_site_function(site)) {
            bool is_exact = !chain->status.inference || chain->status.exact_count > LEAF + i;
            set_leaf(chain, i + 1, ip, is_exact && is_same_call(unwinder, site));
            return;
        }
    }
    if (!restore_returned_leaf(unwinder, ip, site, sites, count)) {
        chain->entries[LEAF] = ip;
        pfl_chain_cut(chain, LEAF + 1, PERFLET_TRUNCATION_SKID);
    }
}

/* Walks anew, and says how well the first caller fits the leaf. */
static enum pfl_call_verdict try_walk(const struct precise_sample *sample,
                                      struct perflet_callchain by_kernel,
                                      struct pfl_walk_start start)
{
    struct pfl_chain *chain = &sample->unwinder->chain;
    struct pfl_code_site sites[FARTHEST_FRAME];
    pfl_chain_cut(chain, 0, PERFLET_TRUNCATION_NONE);
    pfl_walk(sample->unwinder, sample->record, by_kernel, sample->space, &start);
    if (inner_sites(chain, sample->space, sites) > 1)
        return pfl_calls_check(&sample->unwinder->calls, sites[1], sites[0]);
    /* With a wrong stack pointer, any zero looks like the start of a fiber. */
    if (chain->status.inference == PFL_INFERENCE_FIBER_ROOT && chain->count == LEAF + 1) {
        chain->status = (struct pfl_status){.truncation = PERFLET_TRUNCATION_SKID};
    }
    return chain->status.truncation ? PFL_CALL_IMPOSSIBLE : PFL_CALL_POSSIBLE;
}

/* Tries a guess at the registers. `dropped` is 1 if its pc is in the precise address's function. */
static bool try_guess(const struct precise_sample *sample, uint64_t pc, uint64_t sp_offset,
                      size_t dropped)
{
    struct pfl_chain *chain = &sample->unwinder->chain;
    try_walk(sample, (struct perflet_callchain){0},
             (struct pfl_walk_start){pc, sp_offset, true, sp_offset > 0, PFL_INFERENCE_SKID});
    enum perflet_truncation end = chain->status.truncation;
    bool has_left_copy = end == PERFLET_TRUNCATION_STACK_GONE && chain->count > LEAF + 2;
    if (end != PERFLET_TRUNCATION_NONE && !has_left_copy)
        return false;
    set_leaf(chain, dropped, sample->record->sample.ip, false);
    return true;
}

/* Tries the word just below `sp_offset` in the copy as a return address, in each possible role. */
static bool try_return_address(const struct precise_sample *sample, uint64_t value,
                               uint64_t sp_offset)
{
    struct pfl_unwinder *unwinder = sample->unwinder;
    struct pfl_code_site call;
    if (!pfl_code_site_at(sample->space, value - 1, &call))
        return false;

    /* The function has returned, and the frame at the stack pointer is its caller's. */
    struct pfl_found_call found = {PFL_CALL_IMPOSSIBLE, 0, false};
    bool is_own_return = pfl_calls_check(&unwinder->calls, call, sample->site) == PFL_CALL_PROVEN;
    if (!is_own_return || sample->flow == PFL_RETURNS)
        found = pfl_calls_find_between(&unwinder->calls, call, sample->site);
    uint64_t pc = value + (uint64_t)found.return_distance;
    if (found.verdict != PFL_CALL_IMPOSSIBLE && try_guess(sample, pc, 0, 0) &&
        unwinder->chain.count > LEAF + 2 && unwinder->chain.entries[LEAF + 2] == value)
        return true;

    /* It has made a call, or has only moved the stack pointer. */
    struct pfl_transfer transfer = pfl_code_site_call(call);
    if (pfl_code_site_function(call) == pfl_code_site_function(sample->site))
        return (transfer.direct || transfer.indirect) && try_guess(sample, value, sp_offset, 1);
    return is_own_return && try_guess(sample, value, sp_offset, 0);
}

/* Finds the stack without the address of the interrupt, which only the kernel's chain has. */
static void search_stack(struct precise_sample *sample, const struct pfl_arch *arch)
{
    static const struct perflet_callchain none;
    struct pfl_chain *chain = &sample->unwinder->chain;
    const struct perflet_sample *given = &sample->record->sample;
    struct pfl_stack_bytes copy = {0, PFL_MIN(given->stack_user.size, SEARCHED_BYTES),
                                   given->stack_user.data};
    struct pfl_effect effect = arch->effect_at(pfl_code_site_code(sample->site));
    uint64_t word;
    sample->flow = effect.flow;
    if (effect.flow == PFL_CALLS && pfl_stack_bytes_read(&copy, 0, arch->word_size, &word) &&
        word == given->ip + effect.length) {
        try_walk(sample, none, (struct pfl_walk_start){.sp_offset = arch->word_size});
        return;
    }

    enum pfl_call_verdict verdict = try_walk(sample, none, (struct pfl_walk_start){0});
    if (verdict == PFL_CALL_PROVEN) {
        set_leaf(chain, 1, given->ip, is_same_call(sample->unwinder, sample->site));
        return;
    }
    if (verdict == PFL_CALL_POSSIBLE && !chain->status.truncation && effect.flow != PFL_RETURNS) {
        set_leaf(chain, 1, given->ip, false);
        return;
    }
    for (uint64_t at = 0; pfl_stack_bytes_read(&copy, at, arch->word_size, &word);
         at += arch->word_size)
        if (try_return_address(sample, word, at + arch->word_size))
            return;

    if (try_walk(sample, none, (struct pfl_walk_start){0}) == PFL_CALL_POSSIBLE)
        set_leaf(chain, 1, given->ip, false);
    else if (chain->count > LEAF + 1 || chain->status.truncation == PERFLET_TRUNCATION_UNKNOWN_CODE)
        pfl_chain_cut(chain, LEAF + 1, PERFLET_TRUNCATION_SKID);
}

void pfl_skid_walk(struct pfl_unwinder *unwinder, const struct perflet_record *record,
                   struct perflet_callchain by_kernel, const struct pfl_space *space)
{
    const struct pfl_arch *arch = unwinder->by_abi[record->sample.regs_user.abi];
    struct precise_sample sample = {unwinder, record, space, {0}, PFL_GOES_ON};
    bool is_searchable = !arch->link && pfl_code_site_at(space, record->sample.ip, &sample.site) &&
                         pfl_binary_image(sample.site.binary);
    if (by_kernel.nr || !is_searchable) {
        struct pfl_walk_start start = {.pc = by_kernel.nr ? by_kernel.ips[0] : 0};
        if (try_walk(&sample, by_kernel, start) != PFL_CALL_IMPOSSIBLE || !is_searchable)
            return;
    }
    search_stack(&sample, arch);
}
