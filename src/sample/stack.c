#include "sample/stack.h"

#include "tracker/tracker.h"

#include <perflet/fields.h>

#include <errno.h>

enum {
    SHORTEST_LBR = 8, /* a stack of fewer branches did not end for lack of room */
};

void pfl_stack_finder_free(struct pfl_stack_finder *finder)
{
    pfl_unwinder_destroy(finder->unwinder);
    free(finder->calls);
}

/* Whether the unwind tables show the code at a user address to have no caller. */
static bool is_root(struct pfl_unwinder *unwinder, struct pfl_space *space, uint64_t address)
{
    static const struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_CALLCHAIN};
    struct perflet_record alone = {.type = PERF_RECORD_SAMPLE, .misc = PERF_RECORD_MISC_USER};
    alone.sample.ip = address;
    alone.sample.callchain =
        (struct perflet_callchain){2, (uint64_t[]){(uint64_t)PERF_CONTEXT_USER, address}};
    return !pfl_unwind(unwinder, &attr, &alone, space)->status.truncation;
}

/*
 * The processor holds the calls that have not returned. Each is the address of the instruction
 * itself, not the one after it, and so gets a marker of its own.
 */
static int follow_branches(struct pfl_stack_finder *finder, struct pfl_space *space,
                           struct pfl_sample *sample)
{
    struct pfl_chain *chain = finder->calls ? finder->calls : malloc(sizeof *chain);
    if (!chain)
        return -ENOMEM;
    finder->calls = chain;

    /* What the sample's own chain gives is right up to the first address in user space. */
    const struct perflet_branch_stack *calls = &sample->record->sample.branch_stack;
    size_t most = PFL_CHAIN_LONGEST - 2;
    bool has_leaf = false;
    for (chain->count = 0; !has_leaf && chain->count < PFL_MIN(sample->chain.nr, most);) {
        has_leaf = chain->count && chain->entries[chain->count - 1] == (uint64_t)PERF_CONTEXT_USER;
        chain->entries[chain->count] = sample->chain.ips[chain->count];
        chain->count++;
    }
    for (size_t i = has_leaf; i <= calls->nr && chain->count <= most; i++) {
        chain->entries[chain->count++] = (uint64_t)PERF_CONTEXT_USER;
        chain->entries[chain->count++] =
            i ? perflet_branch_unpack(calls, i - 1).from : perflet_branch_unpack(calls, 0).to;
    }

    sample->chain = (struct perflet_callchain){chain->count, chain->entries};
    sample->source = PFL_CHAIN_BRANCHES;
    sample->status = (struct pfl_status){0};
    sample->unwound = NULL;
    if (!is_root(finder->unwinder, space, chain->entries[chain->count - 1]))
        sample->status.truncation = calls->nr < SHORTEST_LBR ? PERFLET_TRUNCATION_NOT_RECORDED
                                                             : PERFLET_TRUNCATION_TOO_DEEP;
    return 0;
}

static void learn_machine(struct pfl_unwinder *unwinder, const struct pfl_space *space,
                          uint64_t abi)
{
    if (abi == PERF_SAMPLE_REGS_ABI_NONE || abi >= PFL_COUNT(unwinder->by_abi))
        return;
    for (const struct pfl_mapping *each = NULL;
         !unwinder->by_abi[abi] && (each = pfl_space_previous(space, each));) {
        const struct pfl_image *image = pfl_binary_image(each->binary);
        if (image && image->word_size == (abi == PERF_SAMPLE_REGS_ABI_64 ? 8 : 4))
            unwinder->by_abi[abi] = image->arch;
    }
}

int pfl_stack_find(struct pfl_stack_finder *finder, const struct perf_event_attr *attr,
                   struct pfl_space *space, const struct pfl_chain *unwound,
                   struct pfl_sample *sample)
{
    const struct perflet_sample *given = &sample->record->sample;
    sample->chain = given->callchain;
    sample->source = PFL_CHAIN_RECORDED;
    if ((sample->record->misc & PERF_RECORD_MISC_CPUMODE_MASK) >= PERF_RECORD_MISC_HYPERVISOR) {
        sample->status = (struct pfl_status){.truncation = PERFLET_TRUNCATION_UNKNOWN_CODE};
        sample->source = PFL_CHAIN_GUEST;
        return 0;
    }

    bool is_stored =
        pfl_status_unpack(given, &sample->status) && (sample->chain.nr >= 2 || sample->status.wait);
    if (is_stored && !(sample->status.truncation && given->stack_user.size))
        return 0;
    bool has_window = attr->sample_type & PERF_SAMPLE_STACK_USER;
    bool has_calls =
        (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) && given->branch_stack.nr;
    if (finder->work == PFL_STACKS_UNWANTED ||
        (finder->work == PFL_STACKS_AS_GIVEN && !has_window && !has_calls)) {
        sample->status = (struct pfl_status){0};
        sample->source = PFL_CHAIN_UNCHECKED;
        return 0;
    }

    if (finder->lacks_machine)
        learn_machine(finder->unwinder, space, given->regs_user.abi);
    if (!unwound)
        unwound = pfl_unwind(finder->unwinder, attr, sample->record, space);

    /* Where the recorder could not get to the root, this machine may have what that one lacked. */
    if (is_stored && unwound->status.truncation && unwound->count <= sample->chain.nr)
        return 0;
    sample->unwound = unwound;
    sample->chain = (struct perflet_callchain){unwound->count, unwound->entries};
    sample->status = unwound->status;
    sample->source = has_window ? PFL_CHAIN_UNWOUND : PFL_CHAIN_RECORDED;
    return has_calls && !has_window ? follow_branches(finder, space, sample) : 0;
}

uint64_t pfl_stack_signature(const struct perf_event_attr *attr, const struct pfl_sample *sample)
{
    const struct perflet_record *record = sample->record;
    const struct perflet_sample *given = &record->sample;
    if ((attr->sample_type &
         (PERF_SAMPLE_STACK_USER | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_READ)) ||
        sample->space->in_exec || given->rest.size)
        return 0;
    uint64_t words[] = {
        pfl_hash_bytes(given->callchain.ips ? (const void *)given->callchain.ips : "",
                       (size_t)given->callchain.nr * 8),
        given->ip,
        (uint64_t)record->pid << 32 | record->tid,
        (uint64_t)record->event << 32 | (uint64_t)given->deferral << 16 | record->misc,
        sample->space->version,
        0,
        0,
    };
    memcpy(&words[5], sample->comm, PFL_COMM_SIZE);
    return pfl_hash_bytes(words, sizeof words);
}
