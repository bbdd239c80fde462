#include "unwind/calls.h"

#include "unwind/cfi.h"

enum {
    MOST_FUNCTIONS = 16, /* followed along tail calls */
    LARGEST_FUNCTION = 1 << 20,
    SHORT_JUMP = 130, /* bytes */
    NEARBY = 16384,   /* bytes */
    DOUBTED_SAMPLES = 64,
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

/* A tail call happens only where the function has taken its frame down. */
static bool is_frameless(const struct pfl_arch *arch, const struct pfl_fde *fde, uint64_t address)
{
    struct pfl_row row;
    return pfl_cfi_row(fde, address, &row) && row.cfa.where == PFL_IS_OFFSET &&
           row.cfa_register == arch->sp &&
           row.cfa.value == (int32_t)pfl_rule_frameless(arch, 0).cfa_offset;
}

/* The cold part of a function has a table of its own, in which the same frame goes on. */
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

/* Every place is tried as an instruction. What that invents only makes the check more lenient. */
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
        /* A delay slot may take the frame down, and MIPS returns and leaves in the same way. */
        bool may_leave =
            jump.flow == PFL_JUMPS_AWAY || (jump.is_delayed && jump.flow == PFL_RETURNS);
        if (!leaves && !may_leave)
            continue;
        bool is_tail_call = jump.is_delayed || is_frameless(arch, fde, code.address);
        if (is_tail_call && leaves)
            follow(search, jump.target);
        else if (is_tail_call)
            conclude(search, PFL_CALL_POSSIBLE);
        else if (leaves)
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
                 !pfl_frames_find(&binary->frames, address, &fde) ||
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
        pfl_frames_find(&call.binary->frames, address, &fde);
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

uint64_t pfl_code_site_function(struct pfl_code_site site)
{
    uint64_t function[] = {site.binary->index, site.offset};
    struct pfl_fde fde;
    if (site.binary->image && pfl_image_address(site.binary->image, site.offset, &function[1]) &&
        pfl_frames_find(&site.binary->frames, function[1], &fde))
        function[1] = fde.start;
    return pfl_hash_bytes(function, sizeof function);
}

static bool has_direct_call_nearby(struct pfl_code_site site)
{
    const struct pfl_image *image = site.binary->image;
    uint64_t address;
    struct pfl_fde fde;
    if (!image || !image->arch || !pfl_image_address(image, site.offset, &address) ||
        !pfl_frames_find(&site.binary->frames, address, &fde))
        return false;

    struct pfl_code start = pfl_image_code(image, fde.start);
    const struct pfl_arch *arch = pfl_arch_at(image->arch, start);
    int64_t before = PFL_MIN(start.at - start.begin, NEARBY);
    int64_t after = PFL_MIN(start.end - start.at, NEARBY);
    for (int64_t at = before % 4 - before; at < after; at += arch->alignment) {
        struct pfl_transfer call = image->arch->call_before(pfl_code_moved(start, at));
        if (call.direct && call.target == fde.start)
            return true;
    }
    return false;
}

/* The first reads may all miss a brief direct call, so one in the code is given time to show. */
static bool awaits_direct_call(struct pfl_calls *calls, uint64_t function,
                               struct pfl_code_site callee)
{
    uint64_t patience = pfl_map_get(&calls->patience, function);
    if (!patience)
        patience = has_direct_call_nearby(callee) ? DOUBTED_SAMPLES + 1 : 1;
    pfl_map_set(&calls->patience, function, PFL_MAX(patience - 1, 1));
    return patience > 1;
}

enum pfl_call_verdict pfl_calls_check_strictly(struct pfl_calls *calls, struct pfl_code_site call,
                                               struct pfl_code_site callee)
{
    enum pfl_call_verdict verdict = pfl_calls_check(calls, call, callee);
    uint64_t function = pfl_code_site_function(callee);
    if (verdict == PFL_CALL_PROVEN)
        pfl_map_set(&calls->called_directly, function, 1);
    else if (verdict == PFL_CALL_POSSIBLE && (pfl_map_get(&calls->called_directly, function) ||
                                              awaits_direct_call(calls, function, callee)))
        return PFL_CALL_IMPOSSIBLE;
    return verdict;
}

void pfl_calls_free(struct pfl_calls *calls)
{
    pfl_map_free(&calls->called_directly);
    pfl_map_free(&calls->patience);
    pfl_map_free(&calls->verdicts);
}
