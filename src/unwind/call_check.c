#include "unwind/call_check.h"

#include "unwind/cfi.h"
#include "unwind/references.h"
#include "unwind/rule.h"

enum {
    MOST_FUNCTIONS = 16, /* followed along tail calls */
    LARGEST_FUNCTION = 1 << 20,
    SHORT_JUMP = 130, /* bytes */
};

/* A search from the target of a call, along the jumps that leave each function. */
struct call_search {
    const struct pfl_binary *binary;
    uint64_t goal_start, goal_end; /* empty if the callee is in another binary */
    uint64_t functions[MOST_FUNCTIONS];
    size_t count;
    enum pfl_call_verdict verdict;
};

static void conclude(struct call_search *search, enum pfl_call_verdict verdict)
{
    search->verdict = PFL_MAX(search->verdict, verdict);
}

static void follow(struct call_search *search, uint64_t target)
{
    for (size_t i = 0; i < search->count; i++)
        if (search->functions[i] == target)
            return;
    if (search->count < MOST_FUNCTIONS)
        search->functions[search->count++] = target;
    else
        conclude(search, PFL_CALL_POSSIBLE);
}

/* A tail call happens only after the function has released its frame. */
static bool is_frameless(const struct pfl_binary *binary, const struct pfl_fde *fde,
                         uint64_t address)
{
    const struct pfl_arch *arch = binary->image->arch;
    struct pfl_go_function go;
    if (pfl_go_table_find(&binary->go, address, &go))
        return pfl_go_table_depth(&binary->go, &go, address) == 0;
    struct pfl_row row;
    return pfl_cfi_row(fde, address, &row) && row.cfa.where == PFL_IS_OFFSET &&
           row.cfa_register == arch->sp &&
           row.cfa.value == (int32_t)pfl_rule_frameless(arch, 0).cfa_offset;
}

/* The cold part of a function has an unwind entry of its own, with the same frame. */
static void follow_to_cold_part(struct call_search *search, const struct pfl_fde *fde,
                                uint64_t from, uint64_t to)
{
    struct pfl_fde cold;
    struct pfl_row before;
    struct pfl_row after;
    if (to - from + SHORT_JUMP > 2 * SHORT_JUMP &&
        pfl_frames_find(&search->binary->frames, to, &cold) && pfl_cfi_row(fde, from, &before) &&
        pfl_cfi_row(&cold, to, &after) && before.cfa_register == after.cfa_register &&
        before.cfa.value == after.cfa.value)
        follow(search, cold.start);
}

/* Decodes at every offset. A spurious jump that this finds only makes the check more lenient. */
static void scan_function(struct call_search *search, const struct pfl_fde *fde)
{
    const struct pfl_image *image = search->binary->image;
    struct pfl_code code = pfl_image_code(image, fde->start);

    const struct pfl_arch *arch = pfl_arch_at(image->arch, code);
    for (; code.address < fde->end && code.at < code.end;
         code = pfl_code_moved(code, arch->alignment)) {
        if (arch->may_jump && !arch->may_jump(code))
            continue;
        struct pfl_effect jump = arch->effect_at(code);
        bool direct = jump.flow == PFL_JUMPS || jump.flow == PFL_BRANCHES;
        if (direct && jump.target >= search->goal_start && jump.target < search->goal_end) {
            conclude(search, PFL_CALL_PROVEN); /* a tail call, or the way to a cold part */
            return;
        }
        bool leaves = direct && (jump.target < fde->start || jump.target >= fde->end) &&
                      pfl_image_segment(image, jump.target);
        /* On MIPS a delay slot may release the frame, and a tail call looks like a return. */
        bool may_leave =
            jump.flow == PFL_JUMPS_AWAY || (jump.is_delayed && jump.flow == PFL_RETURNS);
        if (!leaves && !may_leave)
            continue;
        bool is_tail_call = jump.is_delayed || is_frameless(search->binary, fde, code.address);
        if (is_tail_call && leaves)
            follow(search, jump.target);
        else if (is_tail_call)
            conclude(search, PFL_CALL_POSSIBLE);
        else if (leaves && fde->code_alignment) /* Go has no cold parts */
            follow_to_cold_part(search, fde, code.address, jump.target);
    }
}

static enum pfl_call_verdict search_from(struct call_search *search, uint64_t target)
{
    const struct pfl_binary *binary = search->binary;
    follow(search, target);
    for (size_t i = 0; i < search->count && search->verdict != PFL_CALL_PROVEN; i++) {
        uint64_t address = search->functions[i];
        struct pfl_fde fde;
        Elf64_Shdr plt;
        if (address >= search->goal_start && address < search->goal_end)
            conclude(search, PFL_CALL_PROVEN);
        else if (pfl_image_in_plt(binary->image, address, &plt) ||
                 !pfl_function_find(binary, address, &fde) ||
                 fde.end - fde.start > LARGEST_FUNCTION)
            conclude(search, PFL_CALL_POSSIBLE);
        else if (fde.start == address)
            scan_function(search, &fde);
    }
    return search->verdict;
}

static enum pfl_call_verdict judge(struct pfl_code_site call, struct pfl_code_site callee)
{
    const struct pfl_image *image = pfl_binary_image(call.binary);
    uint64_t address;
    if (!image || !image->arch || !pfl_image_address(image, call.offset, &address))
        return PFL_CALL_POSSIBLE;

    struct call_search search = {.binary = call.binary, .verdict = PFL_CALL_IMPOSSIBLE};
    struct pfl_transfer transfer = image->arch->call_before(pfl_image_code(image, address + 1));
    if (transfer.indirect)
        conclude(&search, PFL_CALL_POSSIBLE);
    struct pfl_code target = pfl_image_code(image, transfer.target);
    if (!transfer.direct || target.at == target.end)
        return search.verdict;

    if (callee.binary == call.binary && pfl_image_address(image, callee.offset, &address)) {
        struct pfl_fde fde;
        pfl_function_find(call.binary, address, &fde);
        search.goal_start = fde.start;
        search.goal_end = fde.end;
    }
    return search_from(&search, transfer.target);
}

enum pfl_call_verdict pfl_calls_check(struct pfl_calls *calls, struct pfl_code_site call,
                                      struct pfl_code_site callee)
{
    uint64_t pair[] = {call.binary->index, call.offset, callee.binary->index, callee.offset};
    uint64_t key = pfl_hash_bytes(pair, sizeof pair);
    enum pfl_call_verdict verdict = (enum pfl_call_verdict)pfl_map_get(&calls->verdicts, key);
    if (!verdict) {
        verdict = judge(call, callee);
        pfl_map_set(&calls->verdicts, key, verdict);
    }
    return verdict;
}

/* Whether a decoded call leads to the function from `start` to `end`, without following jumps. */
static enum pfl_call_verdict judge_target(const struct pfl_image *image, struct pfl_effect call,
                                          uint64_t start, uint64_t end)
{
    Elf64_Shdr plt;
    if (!call.is_direct || pfl_image_in_plt(image, call.target, &plt))
        return PFL_CALL_POSSIBLE;
    return call.target >= start && call.target < end ? PFL_CALL_PROVEN : PFL_CALL_IMPOSSIBLE;
}

static struct pfl_found_call find_call(struct pfl_code_site caller, struct pfl_code_site callee)
{
    uint64_t start;
    uint64_t end;
    if (!pfl_code_site_bounds(caller, &start, &end) || end - start > LARGEST_FUNCTION)
        return (struct pfl_found_call){PFL_CALL_POSSIBLE, 1, false};
    uint64_t goal_start = 0;
    uint64_t goal_end = 0;
    if (callee.binary == caller.binary)
        pfl_code_site_bounds(callee, &goal_start, &goal_end);

    const struct pfl_image *image = caller.binary->image;
    struct pfl_code here = pfl_code_site_code(caller);
    const struct pfl_arch *arch = pfl_arch_at(image->arch, here);
    struct pfl_found_call best = {PFL_CALL_IMPOSSIBLE, 0, false};
    int64_t last_before = INT64_MIN;
    for (struct pfl_code code = pfl_image_code(image, start); code.address < end;) {
        struct pfl_effect effect = arch->effect_at(code);
        code = pfl_code_moved(code, effect.length);
        int64_t distance = (int64_t)(code.address - here.address);
        if (effect.flow != PFL_CALLS)
            continue;
        enum pfl_call_verdict verdict = judge_target(image, effect, goal_start, goal_end);
        if (verdict > best.verdict)
            best = (struct pfl_found_call){verdict, distance, true};
        else if (verdict == best.verdict)
            best = (struct pfl_found_call){verdict, distance <= 1 ? distance : best.return_distance,
                                           false};
        if (distance <= 1)
            last_before = distance;
    }

    /* Following tail calls is slow, so only the likeliest call gets the full check. */
    if (last_before == INT64_MIN)
        return best;
    caller.offset += (uint64_t)last_before - 1;
    enum pfl_call_verdict verdict = judge(caller, callee);
    return verdict > best.verdict ? (struct pfl_found_call){verdict, last_before, false} : best;
}

struct pfl_found_call pfl_calls_find(struct pfl_calls *calls, struct pfl_code_site caller,
                                     struct pfl_code_site callee)
{
    uint64_t pair[] = {caller.binary->index, caller.offset, pfl_code_site_function(callee)};
    uint64_t key = pfl_hash_bytes(pair, sizeof pair);
    uint64_t packed = pfl_map_get(&calls->searches, key);
    if (packed)
        return (struct pfl_found_call){packed & 3, (int32_t)(packed >> 32), packed >> 2 & 1};
    struct pfl_found_call found = find_call(caller, callee);
    pfl_map_set(&calls->searches, key,
                (uint64_t)found.return_distance << 32 | (uint64_t)found.is_unique << 2 |
                    found.verdict);
    return found;
}

struct pfl_found_call pfl_calls_find_between(struct pfl_calls *calls, struct pfl_code_site call,
                                             struct pfl_code_site callee)
{
    struct pfl_transfer transfer = pfl_code_site_call(call);
    if (!transfer.direct)
        return (struct pfl_found_call){PFL_CALL_IMPOSSIBLE, 0, false};
    struct pfl_found_call found =
        pfl_calls_find(calls, (struct pfl_code_site){call.binary, transfer.target}, callee);
    found.return_distance += (int64_t)(transfer.target - call.offset - 1);
    return found;
}

bool pfl_calls_is_only_called(struct pfl_calls *calls, struct pfl_code_site site)
{
    /* Go's method tables refer to functions by offsets. */
    uint64_t start;
    uint64_t end;
    if (site.binary->go.count || !pfl_code_site_bounds(site, &start, &end))
        return false;
    uint64_t key = pfl_hash(start) + site.binary->index;
    uint64_t known = pfl_map_get(&calls->only_called, key);
    if (!known) {
        known = 1 + (uint64_t)pfl_references_are_only_calls(site.binary->image, start);
        pfl_map_set(&calls->only_called, key, known);
    }
    return known == 2;
}

void pfl_calls_free(struct pfl_calls *calls)
{
    pfl_map_free(&calls->only_called);
    pfl_map_free(&calls->searches);
    pfl_map_free(&calls->verdicts);
}
