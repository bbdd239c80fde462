#include "derived/heap/free.h"

#include "base/clock.h"
#include "derived/heap/alloc.h"

#include <errno.h>

/* A process's blocks form a circular list, whose head has the number 0 and no bytes. */
struct held_block {
    uint64_t time, bytes;
    uint32_t number, pid;
    struct held_block *previous, *next;
};

struct frees {
    struct pfl_heap_link *link;
    struct pfl_map blocks;       /* by number */
    struct pfl_map holders;      /* the heads, by pid, of processes that have had any */
    uint32_t lost;               /* frees, as last read */
    uint32_t emptied, next_slot; /* how many slots so far, and the one after the last */
};

static int open_frees(struct pfl_derivation *host)
{
    struct frees *frees = host->state = calloc(1, sizeof *frees);
    if (frees)
        frees->link = pfl_alloc_link(host->previous);
    return frees ? 0 : -ENOMEM;
}

static void close_frees(struct pfl_derivation *host)
{
    struct frees *frees = host->state;
    struct held_block *block;
    for (size_t at = 0; (block = pfl_map_next_pointer(&frees->blocks, &at));)
        free(block);
    for (size_t at = 0; (block = pfl_map_next_pointer(&frees->holders, &at));)
        free(block);
    pfl_map_free(&frees->blocks);
    pfl_map_free(&frees->holders);
    free(frees);
}

static int emit_free(struct pfl_derivation *host, const struct held_block *block, uint64_t time)
{
    struct perflet_record record = {.type = PERF_RECORD_SAMPLE,
                                    .misc = PERF_RECORD_MISC_USER,
                                    .pid = block->pid,
                                    .tid = block->pid,
                                    .time = PFL_MAX(time, block->time + 1)};
    record.sample.addr = block->number;
    record.sample.period = block->bytes;
    return host->emit(host, &record,
                      (struct pfl_status){.truncation = PERFLET_TRUNCATION_NOT_RECORDED});
}

/* With 0 for the time, the block is only forgotten. */
static int end_block(struct pfl_derivation *host, struct held_block *block, uint64_t time)
{
    int result = time ? emit_free(host, block, time) : 0;
    pfl_map_remove(&((struct frees *)host->state)->blocks, block->number);
    block->previous->next = block->next;
    block->next->previous = block->previous;
    free(block);
    return result;
}

static int end_blocks_of(struct pfl_derivation *host, struct held_block *head, uint64_t time)
{
    int result = 0;
    for (struct held_block *block = head->next, *next; result == 0 && block != head; block = next) {
        next = block->next;
        result = end_block(host, block, time);
    }
    return result;
}

/*
 * A free whose block is not known stays in its slot, since the sample may still be in a ring. Up to
 * `seen_until` all samples have been taken, so there it was lost.
 */
static int empty_slots(struct pfl_derivation *host, uint64_t seen_until)
{
    struct frees *frees = host->state;
    struct pfl_heap_shared *shared = frees->link->shared;
    int result = 0;
    for (uint32_t at = frees->next_slot, end = at + PFL_HEAP_FREE_SLOTS; result == 0 && at != end;
         at++) {
        if (frees->emptied == __atomic_load_n(&shared->claims, __ATOMIC_RELAXED))
            break;
        struct pfl_heap_free_slot *slot = &shared->frees[at % PFL_HEAP_FREE_SLOTS];
        uint32_t number = __atomic_load_n(&slot->block, __ATOMIC_ACQUIRE);
        if (number <= PFL_HEAP_CLAIMED)
            continue;
        uint64_t time = PFL_MIN(slot->time, pfl_now());
        struct held_block *block = pfl_map_get_pointer(&frees->blocks, number);
        if (block)
            result = end_block(host, block, PFL_MAX(time, 1));
        if (block || time < seen_until) {
            __atomic_store_n(&slot->block, 0, __ATOMIC_RELEASE);
            frees->emptied++;
            frees->next_slot = at + 1;
        }
    }
    return result;
}

/* Any block may be one whose free was lost, so none of them can be called live. */
static int check_for_loss(struct pfl_derivation *host, uint64_t time)
{
    struct frees *frees = host->state;
    uint32_t lost = __atomic_load_n(&frees->link->shared->lost_frees, __ATOMIC_RELAXED);
    if (lost == frees->lost)
        return 0;
    frees->lost = lost;
    int result = 0;
    struct held_block *head;
    for (size_t at = 0; result == 0 && (head = pfl_map_next_pointer(&frees->holders, &at));)
        result = end_blocks_of(host, head, time);
    return result;
}

/* An exec frees what is left. After an exit it stays unfreed, but is no longer in use. */
static int end_process(struct pfl_derivation *host, uint32_t pid, uint64_t time, bool is_exit)
{
    struct frees *frees = host->state;
    struct held_block *head = pfl_map_get_pointer(&frees->holders, pid);
    if (!head)
        return 0;
    int result = empty_slots(host, 0);
    if (result == 0)
        result = check_for_loss(host, time);
    if (result == 0)
        result = end_blocks_of(host, head, is_exit ? 0 : time);
    if (result < 0)
        return result;
    result = is_exit ? emit_free(host, head, time) : 0;
    pfl_map_remove(&frees->holders, pid);
    free(head);
    return result;
}

/* Adds a copy that is a list of its own. NULL without memory. */
static struct held_block *add_block(struct pfl_map *map, uint32_t key, struct held_block contents)
{
    struct held_block *block = calloc(1, sizeof *block);
    if (!block || !pfl_map_set_pointer(map, key, block)) {
        free(block);
        return NULL;
    }
    *block = contents;
    return block->previous = block->next = block;
}

static int hold_block(struct pfl_derivation *host, struct held_block contents)
{
    struct frees *frees = host->state;
    struct held_block *block = pfl_map_get_pointer(&frees->blocks, contents.number);
    if (block) /* the numbers have wrapped around */
        end_block(host, block, 0);
    struct held_block *head =
        pfl_map_get_pointer(&frees->holders, contents.pid)
            ?: add_block(&frees->holders, contents.pid, (struct held_block){.pid = contents.pid});
    if (!head || !(block = add_block(&frees->blocks, contents.number, contents)))
        return -ENOMEM;
    block->previous = head->previous;
    block->next = head;
    head->previous = block->previous->next = block;
    return 0;
}

static int take_sample(struct pfl_derivation *host, const struct pfl_sample *sample)
{
    struct frees *frees = host->state;
    const struct perflet_record *record = sample->record;
    struct pfl_heap_message message;
    if (record->event != host->previous->event ||
        !pfl_heap_link_read(frees->link, record, &message))
        return 0;
    if (message.kind == PFL_HEAP_LOADED) /* the record of the exec may have been lost */
        return end_process(host, record->pid, record->time, false);
    if (message.kind != PFL_HEAP_BLOCK)
        return 0;
    return hold_block(host, (struct held_block){.time = record->time,
                                                .bytes = message.bytes,
                                                .number = message.block,
                                                .pid = record->pid});
}

static int take_record(struct pfl_derivation *host, const struct perflet_record *record)
{
    if (pfl_record_is_exec(record))
        return end_process(host, record->comm.pid, record->time, false);
    const struct pfl_thread *thread =
        record->type == PERF_RECORD_EXIT
            ? pfl_tracker_find(host->tracker, record->task.pid, record->task.tid)
            : NULL;
    bool is_last = thread && !thread->exit_number && thread->space->living_threads == 1;
    return is_last ? end_process(host, thread->pid, record->time, true) : 0;
}

static int end_round(struct pfl_derivation *host, uint64_t time, bool is_last)
{
    struct frees *frees = host->state;
    int result = empty_slots(host, time);
    if (result == 0)
        result = check_for_loss(host, time);
    if (is_last)
        pfl_heap_link_stop(frees->link);
    else
        pfl_heap_link_end_round(frees->link);
    return result;
}

static void explain(const struct pfl_derivation *host, struct pfl_notices *notices)
{
    if (((const struct frees *)host->state)->lost)
        pfl_notices_add(
            notices,
            "frees were lost, because the recorder did not run for over two seconds: all "
            "blocks from before that are taken as freed, so the live bytes may be too few");
}

/* Its trigger never fires, but gives it a place in the recording. */
const struct pfl_derived_event pfl_free_event = {
    .name = PERFLET_FREE_EVENT,
    .stored_fields = PERF_SAMPLE_ADDR,
    .recorder_flag = PERFLET_RECORDER_HEAP,
    .trigger = "dummy/freq=1/u",
    .trigger_type = PERF_TYPE_SOFTWARE,
    .trigger_config = PERF_COUNT_SW_DUMMY,
    .open = open_frees,
    .take_sample = take_sample,
    .take_record = take_record,
    .end_round = end_round,
    .explain = explain,
    .close = close_frees,
};

const struct pfl_derived_event pfl_live_event = {
    .name = PERFLET_LIVE_EVENT,
    .is_in_bytes = true,
    .trigger_type = PERF_TYPE_SOFTWARE,
};
