#include "pipeline/batch.h"

enum {
    ENTRIES_PER_THREAD = 128, /* they take some ten times as long as waking it */
};

static void unwind_share(void *context, size_t index)
{
    struct pfl_batch *batch = context;
    struct pfl_batch_member *member = &batch->members[index];
    pfl_vector_each (entry, &batch->entries) {
        if (!entry->space || entry->member != index)
            continue;
        const struct pfl_chain *chain =
            pfl_unwind(member->unwinder, entry->attr, &entry->record, entry->space);
        entry->version = entry->space->version;
        entry->chain_offset = member->chains.size;
        pfl_buffer_put(&member->chains, chain,
                       offsetof(struct pfl_chain, entries) + chain->count * 8);
    }
}

bool pfl_batch_add_thread(struct pfl_batch *batch, struct pfl_unwinder *own)
{
    size_t index = pfl_batch_threads(batch);
    batch->crew.work = unwind_share;
    batch->crew.context = batch;
    batch->members[0].unwinder = own;
    struct pfl_unwinder *unwinder =
        index < PFL_LARGEST_CREW ? pfl_unwinder_create("", own->is_live) : NULL;
    if (!unwinder || !pfl_crew_grow(&batch->crew)) {
        pfl_unwinder_destroy(unwinder);
        return false;
    }
    memcpy(unwinder->by_abi, own->by_abi, sizeof own->by_abi);
    batch->members[index].unwinder = unwinder;
    return true;
}

void pfl_batch_free(struct pfl_batch *batch)
{
    pfl_batch_clear(batch);
    pfl_crew_dismiss(&batch->crew);
    for (size_t i = 0; i < PFL_LARGEST_CREW; i++) {
        pfl_unwinder_destroy(i ? batch->members[i].unwinder : NULL);
        pfl_buffer_free(&batch->members[i].chains);
    }
    pfl_vector_free(&batch->entries);
}

bool pfl_batch_add(struct pfl_batch *batch, const struct perflet_record *record,
                   const struct perf_event_attr *attr, struct pfl_space *space)
{
    if (!pfl_vector_reserve(&batch->entries, batch->entries.count + 1))
        return false;
    struct pfl_batch_entry *entry = &batch->entries.items[batch->entries.count++];
    entry->record = *record;
    entry->attr = attr;
    entry->space = space;
    entry->member = record->tid % pfl_batch_threads(batch);
    batch->pids[record->pid / 64 % PFL_COUNT(batch->pids)] |= UINT64_C(1) << record->pid % 64;
    if (space)
        space->users++;
    return true;
}

bool pfl_batch_is_full(const struct pfl_batch *batch)
{
    return batch->entries.count >= ENTRIES_PER_THREAD * pfl_batch_threads(batch);
}

bool pfl_batch_may_have(const struct pfl_batch *batch, uint32_t pid)
{
    return batch->pids[pid / 64 % PFL_COUNT(batch->pids)] >> pid % 64 & 1;
}

bool pfl_batch_unwind(struct pfl_batch *batch)
{
    /* For a few, waking the helpers would take longer than doing their shares. */
    bool is_small = batch->entries.count < ENTRIES_PER_THREAD / 8;
    if (!is_small)
        pfl_crew_run(&batch->crew);
    bool fits = true;
    for (size_t i = 0; i < pfl_batch_threads(batch); i++) {
        if (is_small)
            unwind_share(batch, i);
        fits &= !batch->members[i].chains.failed;
    }
    return fits;
}

const struct pfl_chain *pfl_batch_chain(const struct pfl_batch *batch,
                                        const struct pfl_batch_entry *entry)
{
    return (const void *)(batch->members[entry->member].chains.bytes + entry->chain_offset);
}

void pfl_batch_clear(struct pfl_batch *batch)
{
    pfl_vector_each (entry, &batch->entries)
        pfl_space_release(entry->space);
    for (size_t i = 0; i < pfl_batch_threads(batch); i++)
        batch->members[i].chains.size = 0;
    batch->entries.count = 0;
    memset(batch->pids, 0, sizeof batch->pids);
}
