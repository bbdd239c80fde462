#include "profile/replay.h"

#include "base/error.h"
#include "base/text.h"
#include "event/attr.h"
#include "profile/identify.h"

#include <perflet/fields.h>

enum {
    STITCHER_BYTES = 64 << 20,
    SHORTEST_LBR = 8, /* a stack of fewer branches did not end for lack of room */
};

static bool defers_chains(const struct perflet_reader *reader)
{
    pfl_vector_each (event, &reader->events)
        if (pfl_attr_value((const union perflet_attr *)event->attr, "defer_callchain"))
            return true;
    return false;
}

int pfl_replay_begin(struct pfl_replay *replay, struct perflet_reader *reader,
                     struct pfl_binaries *binaries, struct perflet_error *error)
{
    *replay = (struct pfl_replay){.reader = reader, .tasks.binaries = binaries};
    /* The unwinder reads a copy of the stack in our own byte order. */
    replay->unwinder = pfl_unwinder_create(
        reader->is_swapped || reader->is_unfinished ? "" : reader->machine, false);
    const struct pfl_build_id *kernel = &reader->build_ids.kernel;
    if (!replay->unwinder ||
        pfl_identify_kernel(binaries, (struct perflet_bytes){kernel->bytes, kernel->size}) < 0)
        return pfl_fail_memory(error);
    if (!defers_chains(reader))
        return 0;

    replay->stitcher = malloc(sizeof *replay->stitcher);
    if (!replay->stitcher)
        return pfl_fail_memory(error);
    pfl_stitcher_init(replay->stitcher, &reader->demux, STITCHER_BYTES, PFL_CHAIN_LONGEST);
    return 0;
}

void pfl_replay_end(struct pfl_replay *replay)
{
    if (replay->stitcher)
        pfl_stitcher_free(replay->stitcher);
    free(replay->stitcher);
    free(replay->calls);
    for (size_t i = 0; i < PFL_COUNT(replay->before_exec); i++)
        pfl_space_release(replay->before_exec[i].space);
    pfl_members_free(&replay->members);
    pfl_unwinder_destroy(replay->unwinder);
    pfl_tasks_free(&replay->tasks);
}

static uint64_t period_of(const struct perf_event_attr *attr, const struct perflet_sample *sample)
{
    if (attr->sample_type & PERF_SAMPLE_PERIOD)
        return sample->period;
    return attr->freq || !attr->sample_period ? 1 : attr->sample_period;
}

/* Whether the unwind tables show the code at a user address to have no caller. */
static bool is_root(struct pfl_replay *replay, const struct pfl_thread *thread, uint64_t address)
{
    static const struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_CALLCHAIN};
    struct perflet_record alone = {.type = PERF_RECORD_SAMPLE, .misc = PERF_RECORD_MISC_USER};
    alone.sample.callchain =
        (struct perflet_callchain){2, (uint64_t[]){(uint64_t)PERF_CONTEXT_USER, address}};
    return !pfl_unwind(replay->unwinder, &attr, &alone, thread->space)->status.truncation;
}

/*
 * The processor holds the calls that have not returned. Each is the address of the instruction
 * itself, not the one after it, and so gets a marker of its own.
 */
static int follow_branches(struct pfl_replay *replay, struct pfl_replayed *step)
{
    struct pfl_chain *chain = replay->calls ? replay->calls : malloc(sizeof *chain);
    if (!chain)
        return -ENOMEM;
    replay->calls = chain;

    /* What the sample's own chain gives is right up to the first address in user space. */
    const struct perflet_branch_stack *calls = &step->record->sample.branch_stack;
    size_t most = PFL_CHAIN_LONGEST - 2;
    bool has_leaf = false;
    for (chain->count = 0; !has_leaf && chain->count < PFL_MIN(step->chain.nr, most);) {
        has_leaf = chain->count && chain->entries[chain->count - 1] == (uint64_t)PERF_CONTEXT_USER;
        chain->entries[chain->count] = step->chain.ips[chain->count];
        chain->count++;
    }
    for (size_t i = has_leaf; i <= calls->nr && chain->count <= most; i++) {
        chain->entries[chain->count++] = (uint64_t)PERF_CONTEXT_USER;
        chain->entries[chain->count++] =
            i ? perflet_branch_unpack(calls, i - 1).from : perflet_branch_unpack(calls, 0).to;
    }

    step->chain = (struct perflet_callchain){chain->count, chain->entries};
    step->source = PFL_CHAIN_BRANCHES;
    step->status = (struct pfl_status){0};
    if (!is_root(replay, step->thread, chain->entries[chain->count - 1]))
        step->status.truncation = calls->nr < SHORTEST_LBR ? PERFLET_TRUNCATION_NOT_RECORDED
                                                           : PERFLET_TRUNCATION_TOO_DEEP;
    return 0;
}

/* An unfinished file does not say where it is from, but its binaries do. */
static void learn_machine(struct pfl_replay *replay, const struct pfl_space *space, uint64_t abi)
{
    if (!replay->reader->is_unfinished || replay->reader->is_swapped ||
        abi == PERF_SAMPLE_REGS_ABI_NONE || abi >= PFL_COUNT(replay->unwinder->by_abi) ||
        replay->unwinder->by_abi[abi])
        return;
    pfl_vector_each (mapping, &space->mappings) {
        const struct pfl_image *image = pfl_binary_image(mapping->binary);
        if (image && image->word_size == (abi == PERF_SAMPLE_REGS_ABI_64 ? 8 : 4))
            replay->unwinder->by_abi[abi] = image->arch;
    }
}

static int find_stack(struct pfl_replay *replay, const struct perf_event_attr *attr,
                      struct pfl_replayed *step)
{
    const struct perflet_sample *sample = &step->record->sample;
    uint16_t mode = step->record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode >= PERF_RECORD_MISC_HYPERVISOR) {
        step->chain = (struct perflet_callchain){0};
        step->status = (struct pfl_status){.truncation = PERFLET_TRUNCATION_UNKNOWN_CODE};
        step->source = PFL_CHAIN_GUEST;
        return 0;
    }

    step->chain = sample->callchain;
    step->source = PFL_CHAIN_RECORDED;
    bool is_stored =
        pfl_status_unpack(sample, &step->status) && (step->chain.nr >= 2 || step->status.wait);
    if (is_stored && !(step->status.truncation && sample->stack_user.size))
        return 0;
    bool has_window = attr->sample_type & PERF_SAMPLE_STACK_USER;
    bool has_calls =
        (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) && sample->branch_stack.nr;
    if (replay->work == PFL_STACKS_UNWANTED ||
        (replay->work == PFL_STACKS_AS_GIVEN && !has_window && !has_calls)) {
        step->status = (struct pfl_status){0};
        step->thread->space->in_exec &= mode != PERF_RECORD_MISC_USER;
        return 0;
    }

    learn_machine(replay, step->thread->space, sample->regs_user.abi);

    /* Where the recorder could not get to the root, this machine may have what that one lacked. */
    const struct pfl_chain *unwound =
        pfl_unwind(replay->unwinder, attr, step->record, step->thread->space);
    if (is_stored && unwound->status.truncation && unwound->count <= step->chain.nr)
        return 0;
    step->chain = (struct perflet_callchain){unwound->count, unwound->entries};
    step->status = unwound->status;
    step->source = has_window ? PFL_CHAIN_UNWOUND : PFL_CHAIN_RECORDED;
    return has_calls && !has_window ? follow_branches(replay, step) : 0;
}

int pfl_replay_find_stack(struct pfl_replay *replay, struct pfl_replayed *step)
{
    return find_stack(replay, replay->reader->events.items[step->record->event].attr, step);
}

static uint64_t signature_of(const struct perf_event_attr *attr, const struct pfl_replayed *step)
{
    const struct perflet_record *record = step->record;
    const struct perflet_sample *sample = &record->sample;
    const struct pfl_space *space = step->thread->space;
    if ((attr->sample_type &
         (PERF_SAMPLE_STACK_USER | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_READ)) ||
        space->in_exec)
        return 0;
    uint64_t words[] = {
        pfl_hash_bytes(sample->callchain.ips ? (const void *)sample->callchain.ips : "",
                       (size_t)sample->callchain.nr * 8),
        sample->ip,
        (uint64_t)record->pid << 32 | record->tid,
        (uint64_t)record->event << 32 | (uint64_t)sample->deferral << 16 | record->misc,
        space->version,
        0,
        0,
        0,
    };
    memcpy(&words[5], step->thread->comm, PFL_COMM_SIZE);
    if (sample->rest.size >= sizeof words[7])
        memcpy(&words[7], sample->rest.data, sizeof words[7]);
    return pfl_hash_bytes(words, sizeof words);
}

static int take_member(struct pfl_replay *replay, struct pfl_replayed *step)
{
    *step = replay->shared;
    return pfl_members_next(&replay->members, &replay->reader->demux, &step->period);
}

/* Returns 1 if the sample makes a step, else 0 or -ENOMEM. */
static int take_sample(struct pfl_replay *replay, struct perflet_record *record,
                       struct pfl_replayed *step)
{
    const struct perf_event_attr *attr = replay->reader->events.items[record->event].attr;
    if (!(attr->sample_type & PERF_SAMPLE_TID))
        record->pid = record->tid = UINT32_MAX;
    step->period = period_of(attr, &record->sample);
    step->thread = pfl_tasks_thread(&replay->tasks, record->pid, record->tid);
    if (!step->thread || pfl_tasks_advance(&replay->tasks, step->thread, record->time) < 0)
        return -ENOMEM;
    step->signature = replay->gives_signatures ? signature_of(attr, step) : 0;
    if (!step->signature && find_stack(replay, attr, step) < 0)
        return -ENOMEM;
    if (!pfl_members_begin(&replay->members, attr, record))
        return 1;
    replay->shared = *step;
    return take_member(replay, step);
}

static int remember_space(struct pfl_replay *replay, const struct perflet_comm *exec)
{
    struct pfl_thread *thread = pfl_tasks_thread(&replay->tasks, exec->pid, exec->tid);
    if (!thread)
        return -ENOMEM;
    size_t slot = exec->pid % PFL_COUNT(replay->before_exec);
    thread->space->users++;
    pfl_space_release(replay->before_exec[slot].space);
    replay->before_exec[slot].pid = exec->pid;
    replay->before_exec[slot].space = thread->space;
    return 0;
}

static int take_other(struct pfl_replay *replay, struct perflet_record *record)
{
    int result = 0;
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) {
        bool is_kernel = pfl_text_starts_with(record->mmap.filename, PFL_KERNEL_MAPPING);
        if (is_kernel) {
            replay->kernel_text = record->mmap.pgoff;
            result = pfl_identify_kernel(replay->tasks.binaries, record->mmap.build_id);
        } else if (!(record->misc & PERF_RECORD_MISC_CPUMODE_MASK)) {
            record->misc |= PERF_RECORD_MISC_USER; /* the first kernels did not say */
        }
        pfl_identify_mapping(replay->reader, &record->mmap);
    } else if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC)) {
        result = remember_space(replay, &record->comm);
    } else if (record->type == PFL_RECORD_BUILD_ID) {
        result = pfl_identify_earlier(replay->reader, &replay->tasks, record);
    }
    return result < 0 || pfl_tasks_apply(&replay->tasks, record) < 0 ? -ENOMEM : 1;
}

static int next_record(struct pfl_replay *replay, struct perflet_record **record,
                       struct perflet_error *error)
{
    if (!replay->stitcher)
        return pfl_reader_next(replay->reader, record, error);
    for (;;) {
        int result = pfl_stitcher_next(replay->stitcher, record, error);
        if (result)
            return result;
        result = pfl_reader_next(replay->reader, record, error);
        if (result < 0 || (result == 0 && !pfl_stitcher_flush(replay->stitcher)))
            return result;
        int is_kept = result ? pfl_stitcher_add(replay->stitcher, *record) : 1;
        if (is_kept <= 0)
            return is_kept < 0 ? pfl_fail_memory(error) : 1;
    }
}

int pfl_replay_next(struct pfl_replay *replay, struct pfl_replayed *step,
                    struct perflet_error *error)
{
    int result = replay->members.record ? take_member(replay, step) : 0;
    while (result == 0) {
        struct perflet_record *record;
        result = next_record(replay, &record, error);
        if (result <= 0)
            return result;
        step->record = record;
        result = record->type == PERF_RECORD_SAMPLE ? take_sample(replay, record, step)
                                                    : take_other(replay, record);
    }
    return result < 0 ? pfl_fail_memory(error) : 1;
}
