#include "unwind/unwinder.h"

#include "unwind/guide.h"
#include "unwind/skid.h"
#include "unwind/walk.h"

struct pfl_unwinder *pfl_unwinder_create(const char *machine, bool is_live)
{
    struct pfl_unwinder *unwinder = calloc(1, sizeof *unwinder);
    if (!unwinder)
        return NULL;
    for (uint64_t abi = 0; abi < PFL_COUNT(unwinder->by_abi); abi++)
        unwinder->by_abi[abi] = pfl_arch_of_machine(machine, abi);
    unwinder->is_live = is_live;
    unwinder->live.reader = pfl_system_thread_reader;
    return unwinder;
}

/* The other caches are keyed by the version of a space, which keeps its binaries in use. */
void pfl_unwinder_forget_binaries(struct pfl_unwinder *unwinder)
{
    pfl_rules_free(&unwinder->rules);
    pfl_map_free(&unwinder->links.by_site);
    pfl_calls_free(&unwinder->calls);
    pfl_map_free(&unwinder->near_returns);
    pfl_map_free(&unwinder->go_calls);
}

void pfl_unwinder_destroy(struct pfl_unwinder *unwinder)
{
    if (!unwinder)
        return;
    pfl_unwinder_forget_binaries(unwinder);
    pfl_map_free(&unwinder->jit_rules.known);
    pfl_history_free(&unwinder->live.history);
    free(unwinder);
}

static void append(struct pfl_chain *chain, const uint64_t *entries, size_t count)
{
    count = PFL_MIN(count, PFL_CHAIN_LONGEST - 4 - chain->count); /* the user's part may follow */
    for (size_t i = 0; i < count; i++)
        chain->entries[chain->count++] = entries[i];
}

/* Copies the kernel's part, or the sampled address alone, and returns the user's part. */
static struct perflet_callchain take_kernel_part(struct pfl_chain *chain,
                                                 const struct perflet_record *record, bool in_user)
{
    struct perflet_callchain given = record->sample.callchain;
    size_t count = 0;
    while (count < given.nr && given.ips[count] != (uint64_t)PERF_CONTEXT_USER &&
           given.ips[count] != PERFLET_CONTEXT_USER_DEFERRED)
        count++;
    if (count > 1)
        append(chain, given.ips, count);
    else if (!in_user)
        append(chain, (uint64_t[]){(uint64_t)PERF_CONTEXT_KERNEL, record->sample.ip}, 2);
    if (count == given.nr || given.ips[count] == PERFLET_CONTEXT_USER_DEFERRED)
        return (struct perflet_callchain){0};
    return (struct perflet_callchain){given.nr - count - 1, given.ips + count + 1};
}

/*
 * From its COMM record on, an exec has the new address space. It keeps the old program's registers
 * until just after it maps the vdso, and a stack from those would be wrong.
 */
static bool is_inside_exec(const struct pfl_space *space, uint64_t user_pc)
{
    return !pfl_space_has_vdso(space) || !pfl_space_find(space, user_pc);
}

static void unwind_user_part(struct pfl_unwinder *unwinder, const struct perf_event_attr *attr,
                             const struct perflet_record *record, struct perflet_callchain given,
                             const struct pfl_space *space)
{
    struct pfl_chain *chain = &unwinder->chain;
    uint64_t abi = record->sample.regs_user.abi;
    bool has_copy = attr->sample_type & PERF_SAMPLE_STACK_USER;
    bool wants_chain = (attr->sample_type & PERF_SAMPLE_CALLCHAIN) && !attr->exclude_callchain_user;
    bool in_user = !chain->count;

    if (has_copy && abi < PFL_COUNT(unwinder->by_abi) && unwinder->by_abi[abi]) {
        if (in_user && pfl_skid_is_possible(attr, record))
            pfl_skid_walk(unwinder, record, given, space);
        else
            pfl_walk(unwinder, record, given, space, &(struct pfl_walk_start){0});
    } else if (given.nr) {
        struct pfl_kernel_frames frames = pfl_kernel_chain_check(&unwinder->links, given, 0, space);
        chain->entries[chain->count++] = (uint64_t)PERF_CONTEXT_USER;
        pfl_kernel_frames_append(&frames, chain);
    } else if (record->sample.deferral == PERFLET_DEFERRAL_UNANSWERED) {
        chain->status.truncation = PERFLET_TRUNCATION_UNANSWERED;
    } else if (has_copy && abi != PERF_SAMPLE_REGS_ABI_NONE) {
        chain->status.truncation = PERFLET_TRUNCATION_ARCHITECTURE;
    } else if (in_user || (!has_copy && !wants_chain)) {
        chain->status.truncation = PERFLET_TRUNCATION_NOT_RECORDED;
    } /* else it is a kernel thread, and its kernel stack is all there is */

    if (!chain->count)
        append(chain, (uint64_t[]){(uint64_t)PERF_CONTEXT_USER, record->sample.ip}, 2);
}

/*
 * A counter's interrupt comes some instructions after its overflow, so an event that excludes the
 * kernel still has samples there. They belong to where the thread left user space, if that is
 * known.
 */
static bool is_late_for_user_space(const struct perf_event_attr *attr,
                                   const struct perflet_record *record,
                                   struct perflet_callchain user_part)
{
    return attr->exclude_kernel && attr->type != PERF_TYPE_SOFTWARE &&
           attr->type != PERF_TYPE_TRACEPOINT && (user_part.nr || record->sample.stack_user.size);
}

const struct pfl_chain *pfl_unwind(struct pfl_unwinder *unwinder,
                                   const struct perf_event_attr *attr,
                                   const struct perflet_record *record, struct pfl_space *space)
{
    struct pfl_chain *chain = &unwinder->chain;
    bool in_user = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    pfl_chain_cut(chain, 0, PERFLET_TRUNCATION_NONE);
    chain->stack_used = 0;
    chain->is_from_window = true;
    struct perflet_callchain user_part = take_kernel_part(chain, record, in_user);
    bool may_skid = pfl_skid_is_possible(attr, record);
    if (may_skid ? in_user : !in_user && is_late_for_user_space(attr, record, user_part))
        chain->count = 0; /* the thread entered the kernel only after the event */
    size_t kernel_count = chain->count;

    if (space->guide)
        space->guide->prepare(space->guide, record, &unwinder->live.reader);
    unwind_user_part(unwinder, attr, record, user_part, space);
    if (space->in_exec && in_user)
        space->in_exec = false;
    if (space->in_exec && chain->count > kernel_count + 1 &&
        is_inside_exec(space, chain->entries[kernel_count + 1]))
        pfl_chain_cut(chain, kernel_count, PERFLET_TRUNCATION_NONE);

    /* A language's frames fit only the stack that they were read from. */
    bool is_spliced = space->guide && space->guide->finish(space->guide, record, chain);
    if (may_skid && !is_spliced)
        pfl_skid_move_leaf(unwinder, record->sample.ip, space);
    return chain;
}
