#include "derived/heap/alloc.h"

#include "base/error.h"

#include <inttypes.h>

#define TEXT_OF(number) #number
#define WATCHPOINT(address) "mem:" TEXT_OF(address) "/4:w/period=1,wakeup_events=1/u"

enum {
    DEFAULT_INTERVAL = 512 << 10,
    LARGEST_INTERVAL = 1 << 30,
    SAMPLE_SIZE = 256, /* about, without the stack */
    MOST_NAMED = 8,    /* programs in notices */
};

struct allocations {
    struct pfl_heap_link link;
    struct pfl_map awaited; /* processes that have not loaded the library since their exec */
    struct pfl_pool named;  /* the programs that a notice is about */
    struct pfl_notices notices;
    uint64_t chain[PFL_DEEPEST_STACK];
};

struct pfl_heap_link *pfl_alloc_link(const struct pfl_derivation *derivation)
{
    return &((struct allocations *)derivation->state)->link;
}

static int check(const struct perflet_recorder_options *options,
                 const struct perflet_target *target, struct perflet_error *error)
{
    if (!options->command || target->kind != PERFLET_TARGET_COMMAND) {
        pfl_error_set(error, EINVAL,
                      "the heap can be recorded only for a command that perflet starts, since a "
                      "library must be loaded into it");
        pfl_error_remedy(error, "for a process that runs, the event page-faults shows where it "
                                "touches new memory");
        return -EINVAL;
    }
    if (target->cpus || (target->flags & PERFLET_TARGET_NO_INHERIT))
        return pfl_fail(error, EINVAL, "the heap needs all of a command's threads, on all CPUs");
    if (options->call_graph > PERFLET_CALL_GRAPH_DWARF)
        return pfl_fail(error, EINVAL, "the heap needs the call graph mode auto or dwarf");
    if (options->flags & PERFLET_RECORDER_LIVE)
        return pfl_fail(error, EINVAL, "a live recorder cannot record the heap");
    if (options->heap_interval > LARGEST_INTERVAL)
        return pfl_fail(error, EINVAL, "the heap's sampling interval can be 1 GiB at most");
    return pfl_heap_check_program(options->command, error);
}

static int open_allocations(struct pfl_derivation *host)
{
    host->state = calloc(1, sizeof(struct allocations));
    return host->state ? 0 : -ENOMEM;
}

static void close_allocations(struct pfl_derivation *host)
{
    struct allocations *allocations = host->state;
    pfl_heap_link_close(&allocations->link);
    pfl_map_free(&allocations->awaited);
    pfl_pool_free(&allocations->named);
    pfl_notices_free(&allocations->notices);
    free(allocations);
}

/* A ring may still hold what came during the previous round, so two windows must fit. */
static int prepare(struct pfl_derivation *host, const struct perflet_recorder_options *options,
                   struct perflet_sampler *sampler, struct perflet_error *error)
{
    const struct perf_event_attr *attr = perflet_sampler_event(sampler, host->event)->attr;
    if (attr->exclude_user)
        return pfl_fail(error, EINVAL, "the heap is in user space, which the options leave out");
    if (attr->sample_stack_user < PFL_HEAP_MESSAGE_REACH + sizeof(struct pfl_heap_message))
        return pfl_fail(error, EOPNOTSUPP, "the heap needs copies of stacks, of 1 KiB or more");
    uint64_t capacity =
        perflet_sampler_totals(sampler)->ring_size / (attr->sample_stack_user + SAMPLE_SIZE);
    return pfl_heap_link_open(pfl_alloc_link(host), options->command,
                              options->heap_interval ?: DEFAULT_INTERVAL,
                              (uint32_t)PFL_MAX(capacity * 3 / 8, 1), error);
}

static void explain_program(struct pfl_derivation *host, const char *comm, const char *reason)
{
    struct allocations *allocations = host->state;
    if (pfl_pool_add(&allocations->named, comm, strlen(comm)) < MOST_NAMED)
        pfl_notices_add(&allocations->notices, "the heap of %s is missing: %s", comm, reason);
    else
        pfl_notices_add(&allocations->notices, "the heaps of further programs are missing too");
}

/* For a process that ends or calls exec. After a gap, its greeting may only have been lost. */
static void stop_awaiting(struct pfl_derivation *host, uint32_t pid)
{
    struct pfl_map *awaited = &((struct allocations *)host->state)->awaited;
    const struct pfl_thread *thread = pfl_tracker_find(host->tracker, pid, pid);
    if (thread && pfl_map_get(awaited, pid) == host->tracker->gaps + 1)
        explain_program(
            host, thread->comm,
            "it did not load the library, as happens if it is static or setuid, runs "
            "as another user, or was started without LD_PRELOAD and " PFL_HEAP_VARIABLE);
    pfl_map_remove(awaited, pid);
}

static int take_record(struct pfl_derivation *host, const struct perflet_record *record)
{
    struct pfl_map *awaited = &((struct allocations *)host->state)->awaited;
    if (record->type == PERF_RECORD_EXIT && record->task.pid == record->task.tid)
        stop_awaiting(host, record->task.pid);
    if (!pfl_record_is_exec(record))
        return 0;
    stop_awaiting(host, record->comm.pid);
    return pfl_map_set(awaited, record->comm.pid, host->tracker->gaps + 1) ? 0 : -ENOMEM;
}

static const struct pfl_binary *binary_at(const struct pfl_space *space, uint64_t address)
{
    const struct pfl_mapping *mapping = pfl_space_find(space, address);
    return mapping ? mapping->binary : NULL;
}

/* Takes the library's frames off a chain, so that the innermost is the one that allocates. */
static void cut_own_frames(struct allocations *allocations, const struct pfl_space *space,
                           struct perflet_callchain *chain, struct pfl_status *status)
{
    const struct pfl_binary *own = chain->nr > 1 ? binary_at(space, chain->ips[1]) : NULL;
    size_t count = (size_t)PFL_MIN(chain->nr, PFL_DEEPEST_STACK);
    size_t first = 1;
    while (own && first < count && binary_at(space, chain->ips[first]) == own)
        first++;
    if (first == 1 || first == count || chain->ips[first] >= (uint64_t)PERF_CONTEXT_MAX)
        return;

    allocations->chain[0] = chain->ips[0];
    memcpy(allocations->chain + 1, chain->ips + first, (count - first) * sizeof *chain->ips);
    allocations->chain[1]--; /* it is no longer taken for a return address */
    *chain = (struct perflet_callchain){count - first + 1, allocations->chain};
    if (status->inference)
        status->exact_count = (uint16_t)(PFL_MAX(status->exact_count, first) - first + 1);
}

/*
 * A language's frames, and those beyond the copy of a deep stack, are read from the live thread.
 * Its next allocation may be microseconds away and have other callers, so such a program has to
 * wait.
 */
static void give_receipt(struct pfl_heap_shared *shared, const struct pfl_heap_message *message,
                         const struct pfl_sample *sample)
{
    if (sample->space->guide || (sample->unwound && sample->unwound->stack_used == UINT64_MAX))
        __atomic_store_n(&shared->needs_receipt[message->program % PFL_HEAP_PROGRAMS], true,
                         __ATOMIC_RELAXED);
    __atomic_store_n(&shared->receipts[message->block % PFL_HEAP_RECEIPTS], message->block,
                     __ATOMIC_RELEASE);
}

static int take_sample(struct pfl_derivation *host, const struct pfl_sample *sample)
{
    struct allocations *allocations = host->state;
    const struct perflet_record *trigger = sample->record;
    struct pfl_heap_message message;
    if (trigger->event != host->event || !pfl_heap_link_read(&allocations->link, trigger, &message))
        return 0;
    pfl_map_remove(&allocations->awaited, trigger->pid);
    give_receipt(allocations->link.shared, &message, sample);
    if (message.kind == PFL_HEAP_BYPASSED)
        explain_program(host, sample->comm,
                        "it has a malloc of its own, which comes before any library's");
    if (message.kind != PFL_HEAP_BLOCK)
        return 0;

    struct perflet_record record = {.type = PERF_RECORD_SAMPLE,
                                    .misc = PERF_RECORD_MISC_USER,
                                    .pid = trigger->pid,
                                    .tid = trigger->tid,
                                    .cpu = trigger->cpu,
                                    .time = trigger->time};
    struct pfl_status status = sample->status;
    record.sample.callchain = sample->chain;
    cut_own_frames(allocations, sample->space, &record.sample.callchain, &status);
    record.sample.ip = record.sample.callchain.nr > 1 ? record.sample.callchain.ips[1] : 0;
    record.sample.addr = message.block;
    record.sample.period = message.bytes;
    return host->emit(host, &record, status);
}

static int end_round(struct pfl_derivation *host, uint64_t time, bool is_last)
{
    (void)time;
    const struct pfl_thread *thread;
    for (size_t at = 0; is_last && (thread = pfl_tracker_next(host->tracker, &at));)
        stop_awaiting(host, thread->pid);
    return 0;
}

static void explain(const struct pfl_derivation *host, struct pfl_notices *notices)
{
    const struct allocations *allocations = host->state;
    pfl_notices_add_all(notices, &allocations->notices);
    uint32_t skipped = __atomic_load_n(&allocations->link.shared->skipped_blocks, __ATOMIC_RELAXED);
    if (skipped)
        pfl_notices_add(notices,
                        "%" PRIu32 " samples of the heap are missing, because the recorder did not "
                        "run for over two seconds",
                        skipped);
}

const struct pfl_derived_event pfl_alloc_event = {
    .name = PERFLET_ALLOC_EVENT,
    .is_in_bytes = true,
    .recorder_flag = PERFLET_RECORDER_HEAP,
    .trigger = WATCHPOINT(PFL_HEAP_ADDRESS),
    .trigger_type = PERF_TYPE_BREAKPOINT,
    .check = check,
    .open = open_allocations,
    .prepare = prepare,
    .take_sample = take_sample,
    .take_record = take_record,
    .end_round = end_round,
    .explain = explain,
    .close = close_allocations,
};
